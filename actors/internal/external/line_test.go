package external

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A diary is a Context that notes what an actor does.
type diary struct {
	actors.Context
	entries []string
}

func (*diary) Self() protocol.Address { return "batch/a" }
func (*diary) Now() protocol.Time     { return 1 }
func (*diary) Rand() *rand.Rand       { return nil }
func (d *diary) Stop()                { d.entries = append(d.entries, "stop") }

func (d *diary) Send(to protocol.Address, _ protocol.Message) {
	d.entries = append(d.entries, "to "+string(to))
}

type actorFunc func(actors.Context, protocol.Address)

func (f actorFunc) Receive(ctx actors.Context, from protocol.Address, _ protocol.Message) error {
	f(ctx, from)
	return nil
}

func TestMessagesWaitForTheAnswer(t *testing.T) {
	d := new(diary)
	line := NewLine(d, new(actors.Registry))
	outside := line.dial("mine")
	a := line.Connect(actorFunc(func(ctx actors.Context, from protocol.Address) {
		if from == "last" {
			ctx.Stop()
		}
		ctx.Send(from.Child(outside.exchange("?")), &protocol.Retire{})
	}))
	for _, step := range []struct {
		from protocol.Address
		msg  protocol.Message
		want []string
	}{
		{"first", &protocol.Retire{}, []string{"to world/external"}},
		{"last", &protocol.Retire{}, nil},
		{"too late", &protocol.Retire{}, nil},
		{protocol.External, &protocol.Answer{Line: "1"}, []string{"to first/1", "to world/external"}},
		{protocol.External, &protocol.Answer{Line: "2"}, []string{"to last/2", "stop"}},
	} {
		d.entries = nil
		if err := a.Receive(d, step.from, step.msg); err != nil || !slices.Equal(d.entries, step.want) {
			t.Fatalf("after %+v from %s it did %q (%v), want %q", step.msg, step.from, d.entries, err, step.want)
		}
	}
}

// Any answer gives a plan for queued jobs on a well-formed set of nodes, or an
// error that names the scheduler.
func FuzzBatchAnswer(f *testing.F) {
	for _, seed := range []string{
		`{}`, `null`, `{} {}`, `{"start": [null]}`, `{"wake": 9, "wait": [{"job": "A", "until": 9}]}`,
		`{"start": [{"job": "A", "on": [[3, 3], [0, 2]]}]}`, `{"start": [{"job": "A", "on": [[0, 9223372036854775807]]}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		var plan policy.BatchPlan
		d, job := new(diary), &policy.BatchJob{ID: "A", Nodes: 4, Spec: new(protocol.Job)}
		line := NewLine(d, new(actors.Registry))
		proxy := line.Batch("mine", policy.BatchOptions{Site: new(protocol.BatchConfig)})
		a := line.Connect(actorFunc(func(actors.Context, protocol.Address) {
			plan = proxy.Decide(&policy.BatchView{Now: 1, Queue: []*policy.BatchJob{job}, Arrived: 1})
		}))
		if err := a.Receive(d, protocol.Clock, &protocol.Settled{}); err != nil {
			t.Fatal(err)
		}
		if err := a.Receive(d, protocol.External, &protocol.Answer{Line: answer}); err != nil && !strings.HasPrefix(err.Error(), `scheduler "mine" `) {
			t.Fatalf("the error is %q", err)
		}
		for i, s := range plan.Start {
			if i > 0 || s.Job != job || s.Nodes.Len() < 0 || !slices.Equal(s.Nodes, s.Nodes.Union(s.Nodes)) {
				t.Fatalf("the plan starts %+v", plan.Start)
			}
		}
	})
}
