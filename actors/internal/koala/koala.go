// Package koala is the KOALA grid scheduler. It queues jobs, places their
// components, and grows and shrinks the malleable ones.
//
// It only proposes. It has no control over the batch systems, whose reports may
// be stale, and it knows nothing of applications: each placed job gets a runner,
// which claims the nodes and says what became of them.
package koala

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/internal/koala/placement"
	"github.com/gridstage/gridstage/actors/internal/koala/resize"
	"github.com/gridstage/gridstage/actors/internal/koala/runner"
	"github.com/gridstage/gridstage/actors/internal/network"
	"github.com/gridstage/gridstage/actors/internal/network/topology"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds KOALA to r, with its policies, its runners and their network.
func Register(r *actors.Registry) {
	placement.Register(r)
	resize.Register(r)
	runner.Register(r)
	network.Register(r)
	r.Messages(&protocol.Submit{}, &protocol.Cancel{}, &protocol.SiteJoined{}, &protocol.Availability{}, &protocol.Load{},
		&protocol.Move{}, &protocol.Started{}, &protocol.Acknowledge{}, &protocol.HandBack{}, &protocol.Ask{},
		&protocol.Requeue{}, &protocol.Finished{})
	actors.Register(r, func(ctx actors.Context, config *protocol.KoalaConfig) (actors.Actor, error) {
		line := external.NewLine(ctx, r)
		return line.Connect(newKoala(ctx, config, line)), nil
	})
}

type koala struct {
	config    *protocol.KoalaConfig
	line      *external.Line
	placement policy.Placement
	resize    policy.Resize
	routes    *topology.Map
	files     map[string]protocol.File

	sites       []*site
	sitesByName map[string]*site

	jobs map[protocol.JobID]*job
	// queue holds the queues of all priorities, the highest first.
	queue []*job
	// placed holds the jobs that have a runner, the oldest first.
	placed                       []*job
	arrivals, decisions, runners int

	// These are the sites of the last placement, kept for their memory.
	offered []*site
	shown   []policy.PlacementSite
}

type site struct {
	protocol.SiteInfo
	// available counts the nodes that the site's own jobs left at its last report.
	available int
	// working is what a real site last said of its nodes and their leases.
	working protocol.Capacity

	// These hold during a decision. Idle nodes are available and given to no job,
	// coming ones are being released, and spare ones could be.
	idle, coming, spare int
}

func newKoala(ctx actors.Context, config *protocol.KoalaConfig, line *external.Line) *koala {
	k := &koala{
		config: config, line: line, placement: line.Placement(config.Placement), resize: line.Resize(config.Resize),
		routes: topology.New(config.Topology),
		files:  map[string]protocol.File{}, sitesByName: map[string]*site{}, jobs: map[protocol.JobID]*job{},
	}
	for _, f := range config.Files {
		k.files[f.Name] = f
	}
	for _, info := range config.Sites {
		k.addSite(ctx, info)
	}
	return k
}

// reconfigure replaces the policies during a run. Runners keep the settings that they
// began with.
func (k *koala) reconfigure(config *protocol.KoalaConfig) error {
	grid := func(c *protocol.KoalaConfig) []any { return []any{c.Sites, c.Topology, c.Files, c.Poll} }
	if !reflect.DeepEqual(grid(config), grid(k.config)) {
		return errors.New("its sites, links, files and poll cannot change during a run")
	}
	if config.Placement != k.config.Placement {
		if err := external.MustBeInside[policy.NewPlacement](k.line, config.Placement); err != nil {
			return err
		}
		k.placement = k.line.Placement(config.Placement)
	}
	if config.Resize != k.config.Resize {
		if err := external.MustBeInside[policy.NewResize](k.line, config.Resize); err != nil {
			return err
		}
		k.resize = k.line.Resize(config.Resize)
	}
	k.config = config
	return nil
}

// addSite adds a site, or updates one that is known. Until its first report, an
// emulated site counts as empty.
func (k *koala) addSite(ctx actors.Context, info protocol.SiteInfo) {
	if s := k.sitesByName[info.Name]; s != nil {
		s.SiteInfo = info
		return
	}
	s := &site{SiteInfo: info}
	if info.Real {
		ctx.Send(protocol.BatchAddress(info.Name), &protocol.Follow{})
	} else {
		s.available = info.Nodes
	}
	k.sites, k.sitesByName[info.Name] = append(k.sites, s), s
	ctx.Send(protocol.BatchAddress(info.Name), &protocol.Watch{Every: k.config.Poll})
}

func (k *koala) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Settled:
		return k.decide(ctx)
	case *protocol.Submit:
		for i := range m.Jobs {
			if err := k.admit(ctx, &m.Jobs[i]); err != nil {
				return err
			}
		}
	case *protocol.Cancel:
		k.cancel(ctx, m)
	case *protocol.KoalaConfig:
		if err := k.reconfigure(m); err != nil {
			return err
		}
	case *protocol.SiteJoined:
		k.addSite(ctx, m.Site)
	case *protocol.Availability:
		k.sitesByName[from.Name()].available = m.Idle + m.Claimed
	case *protocol.Load:
		k.sitesByName[from.Name()].working = m.Working
	case *protocol.Move:
		k.jobs[m.Job].moving = m.Parts
	case *protocol.Started:
		k.jobs[m.Job].running = true
	case *protocol.Acknowledge:
		k.jobs[m.Job].acknowledge()
	case *protocol.HandBack:
		k.jobs[m.Job].handBack(m)
	case *protocol.Ask:
		k.jobs[m.Job].ask(m.To)
	case *protocol.Requeue:
		k.requeue(ctx, k.jobs[m.Job], m)
	case *protocol.Finished:
		k.unplace(k.jobs[m.Job])
		delete(k.jobs, m.Job)
	default:
		return actors.Unexpected(msg)
	}
	if k.hasWork() {
		ctx.Settle(actors.GridLevel)
	}
	return nil
}

// hasWork reports whether a decision might do anything. Most reports of the sites
// need none, and each would cost a round.
func (k *koala) hasWork() bool {
	return len(k.queue) > 0 || slices.ContainsFunc(k.placed, func(j *job) bool {
		return j.moving != nil || j.asked != nil || j.adaptable() && slices.ContainsFunc(j.parts, func(p *part) bool {
			return j.growth(p) > 0 && p.site.available > k.booked(p.site)
		})
	})
}

// booked counts the nodes of a site that jobs hold or have been given.
func (k *koala) booked(s *site) (n int) {
	for _, j := range k.placed {
		for _, p := range j.parts {
			if p.site == s {
				n += p.size
			}
		}
	}
	return n
}

func (k *koala) cancel(ctx actors.Context, m *protocol.Cancel) {
	j := k.jobs[m.Job]
	switch {
	case j == nil:
	case j.runner != "":
		j.cancelled = true
		ctx.Send(j.runner, m)
	default:
		k.queue = remove(k.queue, j)
		k.end(ctx, j, protocol.Killed, runner.WhyCancelled)
	}
}

// requeue puts a job back in its old place.
func (k *koala) requeue(ctx actors.Context, j *job, m *protocol.Requeue) {
	k.unplace(j)
	j.past = m.Past
	if j.cancelled {
		k.end(ctx, j, protocol.Killed, runner.WhyCancelled)
		return
	}
	j.past.Tally.Requeues++
	k.timeTransfers(j) // the copies that have arrived are its to keep
	k.queue = insert(k.queue, j, byPriority)
}

func (k *koala) unplace(j *job) {
	k.placed = remove(k.placed, j)
	j.stay = stay{}
}

// end ends a job that has no runner.
func (k *koala) end(ctx actors.Context, j *job, state protocol.State, reason string) {
	delete(k.jobs, j.ID)
	outcome := j.past.Outcome(j.ID, state, reason, ctx.Now())
	ctx.Send(cmp.Or(j.Owner, protocol.Record), &protocol.Ended{Outcomes: []protocol.Outcome{outcome}})
}
