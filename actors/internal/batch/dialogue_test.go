package batch_test

import (
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/internal/actortest"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

func TestDialogues(t *testing.T) {
	r := builtin.Registry()
	actors.Provide[policy.NewAdmit](r, "wide-at-night", func(policy.BatchOptions) policy.Admit { return new(wideAtNight) })
	actors.Provide[policy.NewBatch](r, "two-cores", func(policy.BatchOptions) policy.Batch { return twoCores{} })
	actors.Provide[policy.NewBatch](r, "preempts-queued", func(policy.BatchOptions) policy.Batch { return preemptsQueued{} })
	actors.Provide[policy.NewOrder](r, "drops-wide", func(policy.BatchOptions) policy.Order { return dropsWide{} })
	actors.Provide[policy.NewOrder](r, "scores-width", func(policy.BatchOptions) policy.Order { return scoresWidth{} })
	actors.Provide[policy.NewPlace](r, "first-twice", func(policy.BatchOptions) policy.Place { return firstTwice{} })
	for name, part := range map[string]victims{
		"any":      func(v *policy.BatchView) []*policy.BatchJob { return v.Running },
		"queued":   func(v *policy.BatchView) []*policy.BatchJob { return v.Queue },
		"nil":      func(*policy.BatchView) []*policy.BatchJob { return make([]*policy.BatchJob, 1) },
		"twice":    func(v *policy.BatchView) []*policy.BatchJob { return slices.Repeat(v.Running, 2) },
		"in-place": func(v *policy.BatchView) []*policy.BatchJob { slices.Reverse(v.Running); return v.Running },
	} {
		actors.Provide[policy.NewPreempt](r, name, func(policy.BatchOptions) policy.Preempt { return part })
	}
	for name, part := range map[string]meddler{
		"idle":          func(*policy.BatchView) {},
		"sorts-queue":   func(v *policy.BatchView) { slices.Reverse(v.Queue) },
		"sets-estimate": func(v *policy.BatchView) { v.Queue[0].Estimate /= 2 },
	} {
		actors.Provide[policy.NewOrder](r, name, func(policy.BatchOptions) policy.Order { return part })
		actors.Provide[policy.NewAdmit](r, name, func(policy.BatchOptions) policy.Admit { return part })
	}
	actortest.Scripts(t, r)
}

const nightfall = protocol.Time(60 * protocol.Second)

// wideAtNight holds jobs of several nodes until nightfall.
type wideAtNight struct{ now protocol.Time }

func (w *wideAtNight) Begin(v *policy.BatchView) protocol.Time {
	w.now = v.Now
	return nightfall
}

func (w *wideAtNight) Check(job *policy.BatchJob) *protocol.Reason {
	if job.Nodes > 1 && w.now < nightfall {
		return &protocol.Reason{Cause: "it was day"}
	}
	return nil
}

func (*wideAtNight) Start(*policy.BatchJob, []protocol.Share) {}

// twoCores gives every job two cores of node 0, whatever it asks for.
type twoCores struct{}

func (twoCores) Decide(v *policy.BatchView) (plan policy.BatchPlan) {
	for _, job := range v.Queue {
		share := protocol.Share{Nodes: protocol.NodeRange(0, 1), Resources: protocol.Resources{Cores: 2}}
		plan.Start = append(plan.Start, policy.Start{Job: job, Shares: []protocol.Share{share}})
	}
	return plan
}

type preemptsQueued struct{}

func (preemptsQueued) Decide(v *policy.BatchView) policy.BatchPlan {
	return policy.BatchPlan{Preempt: []policy.Preemption{{Job: v.Queue[0], For: v.Queue[0]}}}
}

type dropsWide struct{}

func (dropsWide) Sort(_ *policy.BatchView, jobs []*policy.BatchJob) {
	_ = slices.DeleteFunc(jobs, func(job *policy.BatchJob) bool { return job.Nodes > 1 })
}

type firstTwice struct{}

func (firstTwice) Sort(_ *policy.BatchJob, rooms []policy.Room) { rooms[1] = rooms[0] }

type victims func(*policy.BatchView) []*policy.BatchJob

func (f victims) Victims(v *policy.BatchView, _ *policy.BatchJob) []*policy.BatchJob { return f(v) }

type scoresWidth struct{}

func (scoresWidth) Sort(*policy.BatchView, []*policy.BatchJob) {}

func (scoresWidth) Score(job *policy.BatchJob) *protocol.Score {
	return &protocol.Score{Total: int64(job.Nodes)}
}

// A meddler is an Order and an Admit that only does something to the view.
type meddler func(*policy.BatchView)

func (f meddler) Sort(v *policy.BatchView, _ []*policy.BatchJob) { f(v) }

func (f meddler) Begin(v *policy.BatchView) protocol.Time {
	f(v)
	return 0
}

func (meddler) Check(*policy.BatchJob) *protocol.Reason { return nil }

func (meddler) Start(*policy.BatchJob, []protocol.Share) {}
