package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// named is how many of a list a sentence names.
const named = 5

// join returns "a, b and c", or "a, b, c, d, e and 7 more".
func join(items []string) string {
	if len(items) > named+1 {
		items = append(items[:named:named], fmt.Sprintf("%d more", len(items)-named))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func because(why string) string {
	if why == "" {
		return ""
	}
	return " because " + why
}

func nodes(s protocol.NodeSet) string {
	if s.Len() == 1 {
		return "node " + s.String()
	}
	return "nodes " + s.String()
}

// scheduler names the receiver of a Submit.
func scheduler(a protocol.Address) string {
	switch {
	case a.Role() == "batch":
		return "site " + a.Name()
	case a == protocol.Meta:
		return "the metascheduler"
	case a == protocol.Koala:
		return "KOALA"
	case a == protocol.Classifier:
		return "the classifier"
	}
	return string(a)
}

// name returns another job's id, without the workload if that is ours.
func (t *teller) name(other protocol.JobID) string {
	ours, _ := t.id.Split()
	if workload, name := other.Split(); workload == ours {
		return "job " + name
	}
	return "job " + string(other)
}

func request(job *protocol.Job) string {
	text := units.Count(job.Nodes, "node")
	if r := job.Request; r != nil {
		if m := r.Malleable; m != nil {
			text = fmt.Sprintf("%d to %s", m.Min, units.Count(m.Max, "node"))
		}
		if len(r.Components) > 1 {
			text += " in " + units.Count(len(r.Components), "component")
		}
	}
	if job.Walltime > 0 {
		text += " for at most " + units.Human(job.Walltime)
	}
	return text
}

// verdict completes the sentence "It ...".
func verdict(o *protocol.Outcome) string {
	verb, known := map[protocol.State]string{
		protocol.Succeeded:       "succeeded",
		protocol.Failed:          "failed",
		protocol.WalltimeReached: "was killed at its walltime",
		protocol.Killed:          "was killed",
		protocol.Rejected:        "was rejected",
	}[o.State]
	if !known {
		verb = "ended as " + string(o.State)
	}
	return verb + because(o.Reason)
}

func sitesOf(o *protocol.Outcome) string {
	var names []string
	for _, span := range o.Spans {
		if !slices.Contains(names, span.Site) && (o.Attempts > 1 || span.End > o.Start || span.End == o.Finish) {
			names = append(names, span.Site)
		}
	}
	return sites(names)
}

func sites(names []string) string {
	switch len(names) {
	case 0:
		return "no site"
	case 1:
		return "site " + names[0]
	}
	return "sites " + join(names)
}
