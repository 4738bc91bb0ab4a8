package meta

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/network/topology"
	"github.com/gridstage/gridstage/protocol"
)

// inputs knows where the files are, and which tasks wait for theirs.
type inputs struct {
	routes *topology.Map
	// fetches has those under way, and begun counts all so far.
	fetches map[protocol.JobID]*fetch
	begun   int
}

// A fetch is a task that has its site, and is sent there when its inputs have arrived.
type fetch struct {
	number int
	task   *protocol.Job
	site   *site
	// copies are those still under way, which were expected by ready.
	copies []protocol.Copy
	ready  protocol.Time
	// completion and why are the prediction and the reason by which the site was chosen.
	completion protocol.Time
	why        string
}

func byNumber(a, b *fetch) int { return cmp.Compare(a.number, b.number) }

func newInputs(config *protocol.MetaConfig) inputs {
	var links protocol.Topology
	if config.Topology != nil {
		links = *config.Topology
	}
	return inputs{routes: topology.New(links, config.Files...), fetches: map[protocol.JobID]*fetch{}}
}

// copiesTo returns the copies that bring a task's inputs to a site. It is false if a
// file is unknown, or cannot get there.
func (in *inputs) copiesTo(task *protocol.Job, s *site) (copies []protocol.Copy, ok bool) {
	if task.Request == nil {
		return nil, true
	}
	return in.routes.Copies(task.Request.Inputs, s.Name, nil)
}

// reach reports whether all of a task's inputs can get to a site.
func (in *inputs) reach(task *protocol.Job, s *site) bool {
	_, ok := in.copiesTo(task, s)
	return ok
}

// transferTime returns how long a task's inputs take to a site if nothing else moves.
func (in *inputs) transferTime(task *protocol.Job, s *site) (d protocol.Duration, reachable bool) {
	copies, ok := in.copiesTo(task, s)
	if copies == nil {
		return 0, ok
	}
	return in.routes.Estimate(copies...)
}

func (in *inputs) endFetch(f *fetch) {
	delete(in.fetches, f.task.ID)
	i, _ := slices.BinarySearchFunc(f.site.fetches, f, byNumber)
	f.site.fetches = slices.Delete(f.site.fetches, i, i+1)
}

// startFetch asks the network for a task's inputs, and returns why the task waits.
func (m *meta) startFetch(ctx actors.Context, f *fetch) protocol.Wait {
	transfer, _ := m.inputs.routes.Estimate(f.copies...)
	m.inputs.begun++
	f.number, f.ready = m.inputs.begun, ctx.Now().Add(transfer)
	m.inputs.fetches[f.task.ID], f.site.fetches = f, append(f.site.fetches, f)
	ctx.Send(protocol.Network, &protocol.Transfer{Job: f.task.ID, Copies: slices.Clone(f.copies)})
	return protocol.Wait{Job: f.task.ID, Why: "its inputs were on their way to site " + f.site.Name}
}

// noteArrival sends a task to its site when the last of its inputs is there.
func (m *meta) noteArrival(ctx actors.Context, msg *protocol.Arrived) {
	f := m.inputs.fetches[msg.Job]
	if f == nil { // it was cancelled at this instant
		return
	}
	f.copies = slices.DeleteFunc(f.copies, func(c protocol.Copy) bool { return c == msg.Copy })
	if len(f.copies) > 0 {
		return
	}
	m.inputs.endFetch(f)
	m.assign(ctx, f.site, f.task, f.completion, f.why)
	m.sendAssigned(ctx, f.site)
}

// abandonFetch stops the transfers of a task and returns it, or nil if it waits for none.
func (m *meta) abandonFetch(ctx actors.Context, id protocol.JobID) *protocol.Job {
	f := m.inputs.fetches[id]
	if f == nil {
		return nil
	}
	m.inputs.endFetch(f)
	ctx.Send(protocol.Network, &protocol.Transfer{Job: id})
	m.outdate(f.site, f.site.outlook) // the task is counted in its forecast
	return f.task
}

// reserveFetches counts in a site's new forecast the tasks that the site has yet to hear of.
func (s *site) reserveFetches(now protocol.Time) {
	for _, f := range s.fetches {
		s.reserve(f.task, s.completion(f.task, now, max(now, f.ready)))
	}
}
