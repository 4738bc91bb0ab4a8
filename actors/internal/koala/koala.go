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

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/internal/koala/placement"
	"github.com/gridstage/gridstage/actors/internal/koala/resize"
	"github.com/gridstage/gridstage/actors/internal/koala/runner"
	"github.com/gridstage/gridstage/actors/internal/network"
	"github.com/gridstage/gridstage/actors/internal/network/topology"
	"github.com/gridstage/gridstage/actors/internal/tidings"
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
		&protocol.Requeue{}, &protocol.Finished{}, &tidings.QuietAvailability{})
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

	sites       []*site
	sitesByName map[string]*site

	jobs  map[protocol.JobID]*job
	queue queue
	// malleable holds the malleable jobs that are placed, and moving those with an open Move.
	malleable, moving line[byAge]
	// These count what has happened so far, and so give each its number.
	arrivals, decisions, surveys, offerings, runners int

	// restless says that the last decision left work, so that any news calls for another.
	restless bool
	// patience is how many needless reports KOALA will hear before it quietens the sites.
	patience int
	// prompt says that the sites' reports arrive at once. anyLapsed is true if some have lapsed.
	prompt, anyLapsed bool

	// These are the sites of the last placement, kept for their memory.
	offered []*site
	shown   []policy.PlacementSite
}

type site struct {
	protocol.SiteInfo
	// available counts the nodes that the site's own jobs left at its last report.
	available int
	// quiet is what the site was last told of its watch, and lapsed says that it has
	// stopped reporting.
	quiet, lapsed bool
	// booked counts the nodes that jobs hold or have been given.
	booked int
	// malleable holds the malleable jobs that have a part here.
	malleable line[byAge]
	// working is what a real site last said of its nodes and their leases.
	working protocol.Capacity

	// These hold during a decision. Idle nodes are available and given to no job,
	// coming ones are being released, and spare ones could be.
	idle, coming, spare int
	division            division
}

func newKoala(ctx actors.Context, config *protocol.KoalaConfig, line *external.Line) *koala {
	k := &koala{
		config: config, line: line, placement: line.Placement(config.Placement), resize: line.Resize(config.Resize),
		routes: topology.New(config.Topology, config.Files...), prompt: config.NoLatency && config.Poll == 0,
		queue:       queue{shapesByKey: map[string]*shape{}},
		sitesByName: map[string]*site{}, jobs: map[protocol.JobID]*job{},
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
	s.quiet = k.mayBeQuiet(s)
	if info.Real {
		ctx.Send(protocol.BatchAddress(info.Name), &protocol.Follow{})
	} else {
		s.available = info.Nodes
	}
	k.sites, k.sitesByName[info.Name] = append(k.sites, s), s
	ctx.Send(protocol.BatchAddress(info.Name), &protocol.Watch{Every: k.config.Poll, Quiet: s.quiet})
}

func (k *koala) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Settled:
		return k.decide(ctx)
	case *protocol.Availability:
		k.noteReport(ctx, k.sitesByName[from.Name()], m)
		return nil
	case *tidings.QuietAvailability:
		k.noteQuietReport(k.sitesByName[from.Name()], m)
		return nil
	}
	work, err := k.note(ctx, from, msg)
	if work || k.restless || len(k.queue.jobs) > 0 {
		k.wake(ctx)
	}
	return err
}

// wake asks for a decision. Most messages need none, and each would cost a round.
func (k *koala) wake(ctx actors.Context) {
	k.renewWatches(ctx)
	ctx.Settle(actors.GridLevel)
}

// note takes in a message, and reports whether it has made work beside the queue.
func (k *koala) note(ctx actors.Context, from protocol.Address, msg protocol.Message) (work bool, err error) {
	switch m := msg.(type) {
	case *protocol.Submit:
		for i := range m.Jobs {
			if err := k.admit(ctx, &m.Jobs[i]); err != nil {
				return false, err
			}
		}
	case *protocol.Cancel:
		k.cancel(ctx, m)
	case *protocol.KoalaConfig:
		err = k.reconfigure(m)
	case *protocol.SiteJoined:
		k.addSite(ctx, m.Site)
	case *protocol.Load:
		k.sitesByName[from.Name()].working = m.Working
	case *protocol.Move:
		j := k.jobs[m.Job]
		j.moving, work = m.Parts, true
		k.moving.add(j)
	case *protocol.Started:
		j := k.jobs[m.Job]
		j.running = true
		work = j.mightGrow()
	case *protocol.Acknowledge:
		j := k.jobs[m.Job]
		j.acknowledge()
		work = j.mightGrow()
	case *protocol.HandBack:
		j := k.jobs[m.Job]
		j.handBack(m)
		work = anyTaker(j.parts)
	case *protocol.Ask:
		k.jobs[m.Job].ask(m.To)
		work = true
	case *protocol.Requeue:
		work = k.unplace(ctx, k.jobs[m.Job])
		k.requeue(ctx, k.jobs[m.Job], m)
	case *protocol.Finished:
		work = k.unplace(ctx, k.jobs[m.Job])
		delete(k.jobs, m.Job)
	default:
		err = actors.Unexpected(msg)
	}
	return work, err
}

func (k *koala) cancel(ctx actors.Context, m *protocol.Cancel) {
	j := k.jobs[m.Job]
	switch {
	case j == nil:
	case j.runner != "":
		j.cancelled = true
		ctx.Send(j.runner, m)
	default:
		k.queue.remove(j)
		k.end(ctx, j, protocol.Killed, runner.WhyCancelled)
	}
}

// requeue puts a job back in its old place.
func (k *koala) requeue(ctx actors.Context, j *job, m *protocol.Requeue) {
	j.past = m.Past
	if j.cancelled {
		k.end(ctx, j, protocol.Killed, runner.WhyCancelled)
		return
	}
	j.past.Tally.Requeues++
	k.timeTransfers(j) // the copies that have arrived are its to keep
	k.queue.add(j)
}

// unplace takes a job off its sites, and reports whether others might grow into its nodes.
func (k *koala) unplace(ctx actors.Context, j *job) bool {
	k.malleable.remove(j)
	k.moving.remove(j)
	j.leaveSites()
	parts := j.parts
	for _, p := range parts {
		p.setSize(0)
		k.adjustWatch(ctx, p.site)
	}
	j.stay = stay{}
	return anyTaker(parts)
}

// end ends a job that has no runner.
func (k *koala) end(ctx actors.Context, j *job, state protocol.State, reason string) {
	delete(k.jobs, j.ID)
	outcome := j.past.Outcome(j.ID, state, reason, ctx.Now())
	ctx.Send(cmp.Or(j.Owner, protocol.Record), &protocol.Ended{Outcomes: []protocol.Outcome{outcome}})
}
