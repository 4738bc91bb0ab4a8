package emulate_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) {
	registry := builtin.Registry()
	actors.Register(registry, newBreeder)
	actors.Provide[policy.NewBatch](registry, "copying", func(policy.BatchOptions) policy.Batch { return copying{} })
	gridtest.Main(m, registry)
}

func TestCommands(t *testing.T) { gridtest.Scripts(t, "testdata/scripts") }

func TestLoadAndRun(t *testing.T) {
	s, err := emulate.Load(builtin.Registry(), "testdata/cases/batch-fcfs.yaml", "batch.policy=easy")
	if err != nil {
		t.Fatal(err)
	}
	got, err := emulate.Run(t.Context(), s, "")
	if want := (emulate.Result{Jobs: 4, Makespan: 350 * protocol.Second, MeanWait: protocol.Seconds(87.5)}); err != nil || *got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

// copying is a user's policy that starts a copy of a queued job.
type copying struct{}

func (copying) Decide(view *policy.BatchView) policy.BatchPlan {
	return policy.BatchPlan{Start: []policy.Start{{Job: new(*view.Queue[0])}}}
}

// A breeder is an actor of a user's own. It spawns a child every ten seconds, and
// each child submits a job and stops.
type breeder struct {
	Children int    `msgpack:"children"`
	Panic    bool   `msgpack:"panic"`
	Print    string `msgpack:"print"`
}

func (*breeder) Kind() string { return "breeder" }

func newBreeder(ctx actors.Context, config *breeder) (actors.Actor, error) {
	if config.Children > 0 {
		ctx.SendAt(ctx.Now().Add(10*protocol.Second), ctx.Self(), config)
		return &breeder{}, nil
	}
	ctx.Send(protocol.BatchAddress("a"), &protocol.Submit{Jobs: []protocol.Job{{
		ID: protocol.NewJobID("bred", string(ctx.Self())), Submit: ctx.Now(), Nodes: 1,
		Work: protocol.Work{Runtime: protocol.Duration(ctx.Rand().IntN(1e7))},
	}}})
	ctx.Stop()
	return &breeder{}, nil
}

func (b *breeder) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	config := msg.(*breeder)
	fmt.Print(config.Print)
	if config.Panic {
		panic("as asked")
	}
	b.Children++
	ctx.Spawn(strconv.Itoa(b.Children), &breeder{})
	if b.Children == config.Children {
		ctx.Stop()
		return nil
	}
	ctx.SendAt(ctx.Now().Add(10*protocol.Second), ctx.Self(), config)
	return nil
}
