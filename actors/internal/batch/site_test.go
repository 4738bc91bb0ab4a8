package batch_test

import (
	"container/heap"
	"fmt"
	"math/rand/v2"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// sites returns a configuration for each way in which a batch system plans.
func sites(nodes int) map[string]*protocol.BatchConfig {
	all := protocol.NodeRange(0, nodes)
	cluster := &protocol.Cluster{Groups: []protocol.NodeGroup{{Nodes: all, Resources: protocol.Resources{Cores: 16}}}}
	configs := map[string]*protocol.BatchConfig{}
	for _, policy := range []string{"fcfs", "easy", "conservative", "slurm"} {
		configs[policy] = &protocol.BatchConfig{Site: "a", Nodes: all, Policy: policy}
		configs[policy+"-depth"] = &protocol.BatchConfig{Site: "a", Nodes: all, Policy: policy, Depth: 50}
		configs[policy+"-by-nodes"] = &protocol.BatchConfig{Site: "a", Nodes: all, Policy: policy, ByNodes: true}
		configs[policy+"-ordered"] = &protocol.BatchConfig{Site: "a", Nodes: all, Policy: policy, Order: "shortest-first"}
		configs[policy+"-shared"] = &protocol.BatchConfig{Site: "a", Nodes: all, Policy: policy, Cluster: cluster}
	}
	return configs
}

// drawJobs returns jobs of mixed widths, which end after half of their walltime. On
// shared nodes they take a part of each.
func drawJobs(r *rand.Rand, prefix string, n, widest int) []protocol.Job {
	jobs := make([]protocol.Job, n)
	for i := range jobs {
		runtime := protocol.Duration(600+r.IntN(4200)) * protocol.Second
		jobs[i] = protocol.Job{
			ID: protocol.JobID(fmt.Sprint(prefix, i)), Nodes: 1 + r.IntN(1+r.IntN(widest)),
			Needs: &protocol.Needs{Resources: protocol.Resources{Cores: 2 << r.IntN(4)}},
			Work:  protocol.Work{Runtime: runtime, Walltime: 2 * runtime},
		}
	}
	return jobs
}

// A site plays one batch system, whose jobs succeed after their runtime. It is that
// actor's Context, and keeps no message that it has delivered.
type site struct {
	actors.Context
	t     failer
	batch actors.Actor
	now   protocol.Time
	due   agenda
	open  int // jobs that have not ended
	// schedule has a line for each start.
	schedule []string
	// waits has the reasons, with their times.
	waits []timedWait
	// listen, if set, gets all that the batch system sends.
	listen func(protocol.Message)
	// unsettled says that it has asked to be woken.
	unsettled bool
}

type timedWait struct {
	at protocol.Time
	protocol.Wait
}

// A failer is a test, a benchmark or one random trial.
type failer interface{ Fatalf(string, ...any) }

func newSite(t failer, config *protocol.BatchConfig) *site {
	s := &site{t: t}
	r := builtin.Registry()
	actors.Provide[policy.NewOrder](r, "unchanged", func(policy.BatchOptions) policy.Order { return unchanged{} })
	// The policies know nothing of this order, and so have it sort the whole queue each time.
	shortestFirst, _ := actors.Lookup[policy.NewOrder](r, "shortest-first")
	actors.Provide[policy.NewOrder](r, "shortest-first-disguised", func(o policy.BatchOptions) policy.Order {
		return struct{ policy.Order }{shortestFirst(o)}
	})
	batch, err := r.Build(s, config)
	if err != nil {
		t.Fatalf("%v", err)
	}
	s.batch = batch
	return s
}

type unchanged struct{}

func (unchanged) Sort(*policy.BatchView, []*policy.BatchJob) {}

func (s *site) send(msg protocol.Message) {
	from := protocol.Operator
	switch m := msg.(type) {
	case *protocol.Submit:
		s.open += len(m.Jobs)
	case *protocol.Claim: // each grid job has a runner of its own
		from = protocol.Address(m.Job)
	case *protocol.Release:
		from = protocol.Address(m.Job)
	}
	if err := s.batch.Receive(s, from, msg); err != nil {
		s.t.Fatalf("at %v: %v", s.now, err)
	}
}

func (s *site) settle() {
	for steps := 0; s.unsettled; steps++ {
		if steps == 1000 {
			s.t.Fatalf("the instant %v does not settle", s.now)
		}
		s.unsettled = false
		s.send(&protocol.Settled{})
	}
}

// playAll plays until nothing is due.
func (s *site) playAll() {
	for s.settle(); len(s.due) > 0; s.settle() {
		for s.now = s.due[0].at; len(s.due) > 0 && s.due[0].at == s.now; {
			s.send(heap.Pop(&s.due).(delivery).msg)
		}
	}
	if s.open > 0 {
		s.t.Fatalf("%d jobs wait for ever", s.open)
	}
}

func (s *site) Now() protocol.Time   { return s.now }
func (*site) Self() protocol.Address { return protocol.BatchAddress("a") }
func (*site) Rand() *rand.Rand       { return nil }
func (s *site) Settle(actors.Level)  { s.unsettled = true }

// Withdraw lets an alarm ring all the same, which does no harm.
func (*site) Withdraw(actors.Ticket) {}

func (s *site) SendAt(at protocol.Time, _ protocol.Address, msg protocol.Message) actors.Ticket {
	heap.Push(&s.due, delivery{at, msg})
	return actors.Ticket{At: at}
}

func (s *site) Send(_ protocol.Address, msg protocol.Message) {
	if s.listen != nil {
		s.listen(msg)
	}
	switch m := msg.(type) {
	case *protocol.Start:
		for _, run := range m.Runs {
			s.schedule = append(s.schedule, fmt.Sprint(run.Job, " at ", s.now, " on ", run.Nodes))
			exit := protocol.Exit{Job: run.Job, Attempt: run.Attempt, State: protocol.Succeeded}
			s.SendAt(s.now.Add(run.Runtime), s.Self(), &protocol.Done{Exits: []protocol.Exit{exit}})
		}
	case *protocol.Waiting:
		for _, w := range m.Jobs {
			s.waits = append(s.waits, timedWait{s.now, w})
		}
	case *protocol.Ended:
		s.open -= len(m.Outcomes)
	}
}

type delivery struct {
	at  protocol.Time
	msg protocol.Message
}

// agenda implements heap.Interface.
type agenda []delivery

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)        { *a = append(*a, x.(delivery)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
