package classify

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

type tb interface {
	Helper()
	Fatalf(string, ...any)
}

// A grid plays the real sites, the metaschedulers and the user of a classifier,
// so that a test decides every result. Its jobs take one second, one at a time.
type grid struct {
	actors.Context
	t          tb
	classifier *classifier
	now        protocol.Time
	rand       *rand.Rand

	// compute gives the result of a task on a site, or "" for a failure.
	compute func(site string, task protocol.JobID) string
	metas   map[protocol.Address][]protocol.SiteInfo
	queue   []placed
	ran     []placed
	seen    map[protocol.JobID]bool
	told    []protocol.Message
}

type placed struct {
	protocol.Job
	site      string
	cancelled bool
}

// byLetter has the sites whose names begin alike compute alike.
func byLetter(site string, task protocol.JobID) string { return site[:1] + " on " + string(task) }

func realSite(name, fingerprint string) protocol.SiteInfo {
	return protocol.SiteInfo{Name: name, Nodes: 2, Speed: 1e9, Real: true, Fingerprint: fingerprint}
}

// newGrid takes sites as NAME:FINGERPRINT.
func newGrid(t tb, known []protocol.Observations, sites ...string) *grid {
	t.Helper()
	g := &grid{
		t: t, rand: rand.New(rand.NewPCG(1, 2)), compute: byLetter,
		metas: map[protocol.Address][]protocol.SiteInfo{}, seen: map[protocol.JobID]bool{},
	}
	config := &protocol.ClassifierConfig{Upgrades: true, Known: known}
	for _, site := range sites {
		name, fingerprint, _ := strings.Cut(site, ":")
		config.Sites = append(config.Sites, realSite(name, fingerprint))
	}
	registry := new(actors.Registry)
	Register(registry)
	var err error
	if g.classifier, err = newClassifier(g, registry, config); err != nil {
		t.Fatalf("%v", err)
	}
	return g
}

func (g *grid) Self() protocol.Address { return protocol.Classifier }
func (g *grid) Now() protocol.Time     { return g.now }
func (g *grid) Rand() *rand.Rand       { return g.rand }

func (g *grid) Spawn(name string, config protocol.Message) protocol.Address {
	g.metas[g.Self().Child(name)] = config.(*protocol.MetaConfig).Sites
	return g.Self().Child(name)
}

func (g *grid) Send(to protocol.Address, msg protocol.Message) {
	switch m := msg.(type) {
	case *protocol.Submit:
		for i, job := range m.Jobs {
			site := to.Name()
			if to.Role() != "batch" {
				site = g.metas[to][i%len(g.metas[to])].Name
			}
			if g.seen[job.ID] {
				g.t.Fatalf("job %s is submitted twice", job.ID)
			}
			g.seen[job.ID], g.queue = true, append(g.queue, placed{Job: job, site: site})
		}
	case *protocol.Cancel:
		g.queue[slices.IndexFunc(g.queue, func(p placed) bool { return p.ID == m.Job })].cancelled = true
	case *protocol.Retire:
		delete(g.metas, to)
	default:
		g.told = append(g.told, msg)
	}
}

func (g *grid) tell(msg protocol.Message) {
	g.t.Helper()
	if err := g.classifier.Receive(g, "world/user", msg); err != nil {
		g.t.Fatalf("%v", err)
	}
}

// step ends up to n jobs.
func (g *grid) step(n int) {
	g.t.Helper()
	for ; n > 0 && len(g.queue) > 0; n-- {
		p := g.queue[0]
		g.queue = g.queue[1:]
		o := protocol.Outcome{Job: p.ID, State: protocol.Killed, Start: g.now, Finish: g.now.Add(protocol.Second)}
		if g.now = o.Finish; !p.cancelled {
			o.State, o.Attempts, o.Spans = protocol.Failed, 1, []protocol.Span{{Site: p.site}}
			if o.Result = g.compute(p.site, p.Task.ID); o.Result != "" {
				o.State = protocol.Succeeded
			}
			g.ran = append(g.ran, p)
		}
		g.tell(&protocol.Ended{Outcomes: []protocol.Outcome{o}})
	}
}

// finish ends every job, and returns the last delivery.
func (g *grid) finish() *protocol.Delivered {
	g.t.Helper()
	if g.step(100_000); len(g.queue) > 0 || len(g.metas) > 0 {
		g.t.Fatalf("%d jobs and %d metaschedulers are left", len(g.queue), len(g.metas))
	}
	return last[*protocol.Delivered](g)
}

func (g *grid) run(m *protocol.TaskBatch) *protocol.Delivered {
	g.t.Helper()
	g.tell(m)
	return g.finish()
}

func told[M protocol.Message](g *grid) (all []M) {
	for _, msg := range g.told {
		if m, ok := msg.(M); ok {
			all = append(all, m)
		}
	}
	return all
}

func last[M protocol.Message](g *grid) M {
	g.t.Helper()
	all := told[M](g)
	if all == nil {
		g.t.Fatalf("the user has got no %T", *new(M))
	}
	return all[len(all)-1]
}

func newBatch(name string, goal protocol.Goal, tasks int) *protocol.TaskBatch {
	m := &protocol.TaskBatch{
		Name: name, Application: "app",
		Method: protocol.Method{Name: protocol.Informed, Goal: goal, Alpha: 0.9, Parts: protocol.DefaultParts()},
	}
	for i := range tasks {
		m.Tasks = append(m.Tasks, protocol.Job{ID: protocol.NewJobID(name, fmt.Sprint(i)), Work: protocol.Work{Command: new(protocol.Command)}})
	}
	return m
}

// expect checks the classes of a delivery, and that each has for every task the
// result of its reference.
func (g *grid) expect(m *protocol.Delivered, tasks int, classes ...string) {
	g.t.Helper()
	var got []string
	for _, class := range m.Classes {
		got = append(got, strings.Join(class.Sites, " "))
		if len(class.Results) != tasks {
			g.t.Fatalf("class %v has %d results, want %d", class.Sites, len(class.Results), tasks)
		}
		for _, r := range class.Results {
			if r.Result != g.compute(class.Reference, r.Task) || !slices.Contains(class.Sites, r.Site) {
				g.t.Fatalf("class %v has the result %+v", class.Sites, r)
			}
		}
	}
	if !m.Final || !reflect.DeepEqual(got, classes) {
		g.t.Fatalf("the classes are %q, want %q; final: %v, reason: %q", got, classes, m.Final, m.Reason)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
