package external

import (
	"cmp"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/protocol"
)

// Decider returns the part of DYNACO that decides for a malleable job.
func (l *Line) Decider(options dynaco.Options) dynaco.Decider {
	name := cmp.Or(options.Job.Request.Malleable.Decide, dynaco.Builtin)
	if newDecider, ok := actors.Lookup[dynaco.NewDecider](l.registry, name); ok {
		return newDecider(options)
	}
	return deciderProxy{l.dial(name), options.Job}
}

type deciderProxy struct {
	scheduler
	job *protocol.Job
}

type decideQuestion struct {
	header
	Job       protocol.JobID    `json:"job"`
	Min       int               `json:"min"`
	Max       int               `json:"max"`
	Event     dynaco.EventKind  `json:"event"`
	Sizes     []int             `json:"sizes,omitempty"`
	Nodes     int               `json:"nodes,omitempty"`
	Why       string            `json:"why"`
	Parts     []componentState  `json:"components"`
	Remaining protocol.Duration `json:"remaining"`
}

type componentState struct {
	Site    string `json:"site"`
	Min     int    `json:"min"`
	Max     int    `json:"max"`
	Using   int    `json:"using"`
	Held    int    `json:"held"`
	Offered int    `json:"offered"`
}

func (d deciderProxy) Decide(e dynaco.Event, s *dynaco.State) dynaco.Strategy {
	bounds := d.job.Request.Malleable
	question := decideQuestion{
		header: d.header("decide"), Job: d.job.ID, Min: bounds.Min, Max: bounds.Max,
		Event: e.Kind, Sizes: e.Sizes, Nodes: e.Nodes, Why: e.Why, Remaining: protocol.Duration(protocol.Never),
	}
	if !s.Halted {
		question.Remaining = s.Remaining(s.Using)
	}
	for i, site := range s.Sites {
		question.Parts = append(question.Parts, componentState{site, s.Min[i], s.Max[i], s.Using[i], s.Held[i], s.Offered[i]})
	}
	var answer struct {
		Sizes []int  `json:"sizes"`
		Why   string `json:"why"`
	}
	d.ask(question, &answer)
	return dynaco.Strategy{Sizes: answer.Sizes, Why: cmp.Or(answer.Why, "scheduler "+d.name+" chose its size")}
}
