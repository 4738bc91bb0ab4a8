package runner

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// An application is what runs on a job's nodes. The runner asks it how it stands
// after every message, and at the time that next returns.
type application interface {
	// estimate returns the time to plan with for the rest of the run.
	estimate(now protocol.Time, l layout) protocol.Duration
	start(ctx actors.Context, attempt int, l layout)
	// receive takes the messages that the runner has no use for.
	receive(from protocol.Address, msg protocol.Message) error
	// next returns when it will next change by itself, or Never.
	next(now protocol.Time) protocol.Time
	// exit reports whether it has ended, and how.
	exit(now protocol.Time) (protocol.Exit, bool)
	// stop is called once after start, whether it has ended or not.
	stop(ctx actors.Context, why string)
}

// An adaptable application can change its nodes as it runs.
type adaptable interface {
	application
	// remaining predicts how long the rest of the work would take.
	remaining(now protocol.Time, l layout) protocol.Duration
	// agree has its processes choose the next adaptation point that none has passed.
	agree(ctx actors.Context)
	// resize has it go on from its last adaptation point, on other nodes. It
	// returns when it is expected to, and the fraction of the work that is done.
	resize(ctx actors.Context, l layout) (until protocol.Time, done float64)
	// busy reports whether agree or resize has yet to take effect.
	busy(now protocol.Time) bool
	// needs reports whether it cannot go on without some nodes.
	needs(now protocol.Time, nodes protocol.NodeSet) bool
	// halt stops its processes until the next resize.
	halt(ctx actors.Context)
	// carryOn has it go on as it was, if it has stopped at a point and no resize came.
	carryOn(ctx actors.Context)
}

// A layout lists the components that have nodes.
type layout []group

// A group is the processes of one component. Its nodes are known once it holds them.
type group struct {
	site  string
	speed float64
	size  int
	nodes protocol.NodeSet
}

func (l layout) size() (size int) {
	for _, g := range l {
		size += g.size
	}
	return size
}

// nodes returns those of one site, or of all for "".
func (l layout) nodes(site string) (nodes protocol.NodeSet) {
	for _, g := range l {
		if site == "" || g.site == site {
			nodes = nodes.Union(g.nodes)
		}
	}
	return nodes
}

// A program is a real command. Only its sites know when it ends.
type program struct {
	job     *protocol.Job
	attempt int
	running []protocol.Address // the sites that have not reported
	last    protocol.Exit
}

func (p *program) estimate(protocol.Time, layout) protocol.Duration {
	return cmp.Or(p.job.Walltime, p.job.Runtime)
}

func (p *program) start(ctx actors.Context, attempt int, l layout) {
	p.attempt, p.last = attempt, protocol.Exit{State: protocol.Succeeded}
	for _, g := range l {
		site := protocol.SiteAddress(g.site)
		if !slices.Contains(p.running, site) {
			p.running = append(p.running, site)
			ctx.Send(site, &protocol.Start{Runs: []protocol.Run{{
				Job: p.job.ID, Attempt: attempt, Nodes: l.nodes(g.site), Peers: l.nodes(""),
				Why: "all its components had their nodes", Work: p.job.Work,
			}}})
		}
	}
}

// receive keeps the first failure, or else the first result.
func (p *program) receive(from protocol.Address, msg protocol.Message) error {
	done, ok := msg.(*protocol.Done)
	if !ok {
		return actors.Unexpected(msg)
	}
	for _, exit := range done.Exits {
		if exit.Attempt == p.attempt && p.last.State == protocol.Succeeded {
			exit.Result = cmp.Or(p.last.Result, exit.Result)
			p.last = exit
			p.running = slices.DeleteFunc(p.running, func(site protocol.Address) bool { return site == from })
		}
	}
	return nil
}

func (*program) next(protocol.Time) protocol.Time { return protocol.Never }

// exit does not wait for the other components of one that has failed.
func (p *program) exit(protocol.Time) (protocol.Exit, bool) {
	return p.last, len(p.running) == 0 || p.last.State != protocol.Succeeded
}

func (p *program) stop(ctx actors.Context, why string) {
	for _, site := range p.running {
		ctx.Send(site, &protocol.Kill{Job: p.job.ID, Attempt: p.attempt, Why: why})
	}
}
