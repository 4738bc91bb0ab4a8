package external

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Placement returns KOALA's placement policy of a name.
func (l *Line) Placement(name string) policy.Placement {
	if newPolicy, ok := actors.Lookup[policy.NewPlacement](l.registry, name); ok {
		return newPolicy(l.options)
	}
	return placementProxy{l.dial(name)}
}

type placementProxy struct{ scheduler }

type placeQuestion struct {
	header
	Job        protocol.JobID `json:"job"`
	Components []component    `json:"components"`
	Flexible   bool           `json:"flexible"`
	Sites      []candidate    `json:"sites"`
}

type component struct {
	Nodes int    `json:"nodes"`
	Site  string `json:"site,omitempty"`
}

type candidate struct {
	Name     string            `json:"name"`
	Idle     int               `json:"idle"`
	Speed    float64           `json:"speed"`
	Transfer protocol.Duration `json:"transfer"`
}

type placeAnswer struct {
	Parts []struct {
		Component int    `json:"component"`
		Site      string `json:"site"`
		Nodes     int    `json:"nodes"`
	} `json:"parts"`
	Why string `json:"why"`
}

func (p placementProxy) Place(v *policy.PlacementView) policy.PlacementPlan {
	var answer placeAnswer
	p.ask(placeQuestion{
		header:     p.header("place"),
		Job:        v.Job,
		Components: list(v.Components, func(c policy.Component) component { return component{c.Nodes, c.Site} }),
		Flexible:   v.Flexible,
		Sites:      list(v.Sites, func(s policy.PlacementSite) candidate { return candidate{s.Name, s.Idle, s.Speed, s.Transfer} }),
	}, &answer)
	plan := policy.PlacementPlan{Why: cmp.Or(answer.Why, "scheduler "+p.name+" chose them")}
	for _, part := range answer.Parts {
		site := slices.IndexFunc(v.Sites, func(s policy.PlacementSite) bool { return s.Name == part.Site })
		if site < 0 {
			p.failf("placed job %s on site %q, which is not among those that it was given", v.Job, part.Site)
		}
		plan.Parts = append(plan.Parts, policy.Part{Component: part.Component, Site: site, Nodes: part.Nodes})
	}
	return plan
}

// Resize returns KOALA's resize policy of a name.
func (l *Line) Resize(name string) policy.Resize {
	if newPolicy, ok := actors.Lookup[policy.NewResize](l.registry, name); ok {
		return newPolicy(l.options)
	}
	return resizeProxy{l.dial(name)}
}

type resizeProxy struct{ scheduler }

type resizeQuestion struct {
	header
	Site  string         `json:"site"`
	Nodes int            `json:"nodes"`
	Jobs  []malleableJob `json:"jobs"`
}

type malleableJob struct {
	ID   protocol.JobID `json:"id"`
	Size int            `json:"size"`
	Min  int            `json:"min"`
	Max  int            `json:"max"`
}

func (r resizeProxy) Grow(v *policy.ResizeView) policy.ResizePlan { return r.divide("grow", v) }

func (r resizeProxy) Shrink(v *policy.ResizeView) policy.ResizePlan { return r.divide("shrink", v) }

func (r resizeProxy) divide(ask string, v *policy.ResizeView) policy.ResizePlan {
	var answer struct {
		By []int `json:"by"`
	}
	r.ask(resizeQuestion{
		header: r.header(ask),
		Site:   v.Site,
		Nodes:  v.Nodes,
		Jobs:   list(v.Jobs, func(j policy.ResizeJob) malleableJob { return malleableJob{j.ID, j.Size, j.Min, j.Max} }),
	}, &answer)
	return policy.ResizePlan{By: answer.By}
}
