package external

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Meta returns the metascheduler policy of a name. See protocol.MetaConfig for its prefix.
func (l *Line) Meta(name string) policy.Meta {
	if newPolicy, ok := actors.Lookup[policy.NewMeta](l.registry, name); ok {
		return newPolicy(l.options)
	}
	return metaProxy{l.dial(strings.TrimPrefix(name, "external:"))}
}

type metaProxy struct{ scheduler }

type metaQuestion struct {
	header
	Job    task    `json:"job"`
	Offers []offer `json:"offers"`
}

type task struct {
	ID       protocol.JobID    `json:"id"`
	Submit   protocol.Time     `json:"submit"`
	Nodes    int               `json:"nodes"`
	Runtime  protocol.Duration `json:"runtime"`
	Flop     float64           `json:"flop"`
	Walltime protocol.Duration `json:"walltime"`
	details
}

type offer struct {
	Site       string        `json:"site"`
	Completion protocol.Time `json:"completion"`
}

func (m metaProxy) Choose(v *policy.MetaView) policy.MetaPlan {
	var answer struct {
		Site string `json:"site"`
		Why  string `json:"why"`
	}
	job := v.Job
	m.ask(metaQuestion{
		header: m.header("meta"),
		Job:    task{job.ID, job.Submit, job.Nodes, job.Runtime, job.Flop, job.Walltime, detailsOf(job)},
		Offers: list(v.Offers, func(o policy.Offer) offer { return offer{o.Site, o.Completion} }),
	}, &answer)
	chosen := slices.IndexFunc(v.Offers, func(o policy.Offer) bool { return o.Site == answer.Site })
	if chosen < 0 {
		m.failf("sent job %s to site %q, which made no offer for it", job.ID, answer.Site)
	}
	return policy.MetaPlan{Offer: chosen, Why: cmp.Or(answer.Why, "scheduler "+m.name+" chose it")}
}
