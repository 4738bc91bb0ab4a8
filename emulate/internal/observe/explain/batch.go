package explain

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// A site is what the messages between a batch system and its site show.
type site struct {
	held map[protocol.JobID]holding
	down protocol.NodeSet

	// freed holds what jobs gave up at the instant freedAt.
	freed   []holding
	freedAt protocol.Time
}

type holding struct {
	job     protocol.JobID
	attempt int
	nodes   protocol.NodeSet
}

// A wait is one stay in a batch system's queue.
type wait struct {
	site  string
	since protocol.Time
	// later holds the jobs that came after ours, and passed those that have started.
	later  map[protocol.JobID]bool
	passed []string
	// ahead holds the jobs that were queued before ours, and have started since.
	ahead []holding
}

func (t *teller) site(name string) *site {
	if t.sites[name] == nil {
		t.sites[name] = &site{held: map[protocol.JobID]holding{}}
	}
	return t.sites[name]
}

func (s *site) release(now protocol.Time, job protocol.JobID, attempt int) {
	if h, ok := s.held[job]; ok && h.attempt == attempt {
		delete(s.held, job)
		s.free(now, h)
	}
}

func (s *site) free(now protocol.Time, h holding) {
	if now != s.freedAt {
		s.freed, s.freedAt = s.freed[:0], now
	}
	s.freed = append(s.freed, h)
}

func (t *teller) enqueue(site string) {
	t.queued = &wait{site: site, since: t.now, later: map[protocol.JobID]bool{}}
}

func (t *teller) page(m *protocol.Page) {
	for i := range m.Jobs {
		if m.Jobs[i].ID == t.id {
			t.planned = &m.Jobs[i]
		}
	}
}

func (t *teller) submit(m *protocol.Submit) {
	to := t.message.To
	for i := range m.Jobs {
		switch job := &m.Jobs[i]; {
		case job.ID == t.id:
			t.submitted(m, i)
			if to.Role() == "batch" {
				t.enqueue(to.Name())
			}
		case t.queued != nil && to == protocol.BatchAddress(t.queued.site):
			t.queued.later[job.ID] = true
		}
	}
}

func (t *teller) submitted(m *protocol.Submit, i int) {
	from, to := t.message.From, scheduler(t.message.To)
	if t.job == nil || t.outcome != nil || t.restarted {
		t.job, t.outcome = &m.Jobs[i], nil
		t.say("It asked for %s, and was submitted to %s%s.", request(t.job), to, because(m.Why))
		if from == protocol.Classifier {
			t.sayClass()
		}
		return
	}
	expected := ""
	if i < len(m.Expected) && m.Expected[i] != protocol.Never {
		expected = fmt.Sprintf(" It was expected to end there %s later, at %v.", since(t.now, m.Expected[i]), m.Expected[i])
	}
	t.say("It was sent to %s by %s%s.%s", to, scheduler(from), because(m.Why), expected)
}

func (t *teller) waiting(m *protocol.Waiting) {
	from := t.message.From
	for _, w := range m.Jobs {
		if w.Job != t.id {
			continue
		}
		plan := ""
		if w.Until > t.now && w.Until != protocol.Never {
			plan = fmt.Sprintf(" It was planned to start %s later, at %v.", since(t.now, w.Until), w.Until)
		}
		t.say("It waited%s (%s free, %s ahead of it).%s", because(w.Why), units.Count(w.Free, "node"), units.Count(w.Ahead, "job"), plan)
		if from.Role() == "batch" {
			t.sayHolders(from.Name())
		}
	}
}

func (t *teller) sayHolders(name string) {
	s := t.site(name)
	if len(s.held) > 0 {
		t.say("The nodes of site %s were held by %s.", name, t.widestFirst(maps.Values(s.held)))
	}
	if s.down != nil {
		t.say("Site %s had %s down.", name, nodes(s.down))
	}
}

func (t *teller) start(m *protocol.Start) {
	if t.message.From.Role() != "batch" {
		return // a runner starts what it has been granted
	}
	name := t.message.To.Name()
	s := t.site(name)
	// Those that start at the same instant as ours have not passed it.
	if i := slices.IndexFunc(m.Runs, func(r protocol.Run) bool { return r.Job == t.id }); i >= 0 {
		t.started(name, &m.Runs[i])
	}
	for _, run := range m.Runs {
		t.taken(name, run.Job, run.Nodes)
		h := holding{run.Job, run.Attempt, run.Nodes}
		s.held[run.Job] = h
		switch q := t.queued; {
		case q == nil || q.site != name:
		case q.later[run.Job]:
			delete(q.later, run.Job)
			q.passed = append(q.passed, fmt.Sprintf("%s (%s at %v)", t.name(run.Job), units.Count(run.Nodes.Len(), "node"), t.now))
		case run.Attempt == 1: // a retry has gone to the back of the queue
			q.ahead = append(q.ahead, h)
		}
	}
}

func (t *teller) widestFirst(jobs iter.Seq[holding]) string {
	var names []string
	for _, h := range slices.SortedFunc(jobs, func(a, b holding) int {
		return cmp.Or(cmp.Compare(b.nodes.Len(), a.nodes.Len()), cmp.Compare(a.job, b.job))
	}) {
		names = append(names, fmt.Sprintf("%s (%s)", t.name(h.job), units.Count(h.nodes.Len(), "node")))
	}
	return join(names)
}

func (t *teller) started(site string, run *protocol.Run) {
	lead := "It started"
	if q := t.queued; q != nil && q.since < t.now {
		lead = fmt.Sprintf("After %s in the queue it started", since(q.since, t.now))
	}
	if run.Attempt > 1 {
		lead += " again"
	}
	t.dequeue()
	t.running = "site " + site
	t.say("%s on %s of site %s%s.%s", lead, nodes(run.Nodes), site, because(run.Why), t.freedBy(site, run.Nodes))
}

// freedBy returns a sentence on the jobs that have just given up some nodes.
func (t *teller) freedBy(site string, taken protocol.NodeSet) string {
	var jobs []string
	s := t.site(site)
	for _, h := range s.freed {
		if name := t.name(h.job); s.freedAt == t.now && h.job != t.id && h.nodes.Intersect(taken) != nil && !slices.Contains(jobs, name) {
			jobs = append(jobs, name)
		}
	}
	if jobs == nil {
		return ""
	}
	return fmt.Sprintf(" It took over from %s.", join(jobs))
}

func (t *teller) dequeue() {
	if q := t.queued; q != nil && q.ahead != nil {
		t.say("While it waited, %s from ahead of it in the queue started: %s.", units.Count(len(q.ahead), "job"), t.widestFirst(slices.Values(q.ahead)))
	}
	if q := t.queued; q != nil && q.passed != nil {
		t.say("While it waited, %s that came after it started first: %s.", units.Count(len(q.passed), "job"), join(q.passed))
	}
	t.queued = nil
}

func (t *teller) kill(m *protocol.Kill) {
	if t.message.From.Role() != "batch" {
		return // a runner gives its reason to KOALA, and a real site only passes it on
	}
	site := t.message.To.Name()
	t.site(site).release(t.now, m.Job, m.Attempt)
	if m.Job != t.id {
		return
	}
	t.say("Its run on site %s was stopped%s.", site, because(m.Why))
	// If it has no retry left, its outcome follows at once.
	t.running = ""
	t.enqueue(site)
}

func (t *teller) done(m *protocol.Done) {
	if t.message.To.Role() != "batch" {
		return
	}
	for _, exit := range m.Exits {
		t.site(t.message.From.Name()).release(t.now, exit.Job, exit.Attempt)
	}
}

func (t *teller) nodesChanged(m *protocol.NodesChanged) {
	if t.message.To.Role() != "batch" {
		return
	}
	name := t.message.To.Name()
	s := t.site(name)
	repaired := s.down.Intersect(m.Up)
	s.down = s.down.Union(m.Down).Minus(m.Up)
	if t.queued == nil || t.queued.site != name {
		return
	}
	if m.Down != nil {
		t.say("Site %s lost %s.", name, nodes(m.Down))
	}
	if repaired != nil {
		t.say("Site %s got %s back.", name, nodes(repaired))
	}
	if added := m.Up.Minus(repaired); added != nil {
		t.say("Site %s gained %s.", name, nodes(added))
	}
}

func (t *teller) launch(m *protocol.Launch) {
	t.sayOf(m.Job, "Its command was handed to the workers of site %s.", t.message.From.Name())
}

func (t *teller) cancel(m *protocol.Cancel) {
	// A grid scheduler passes the request on to each of its sites.
	if from := t.message.From; m.Job == t.id && (from.Role() == "source" || from.Outside()) {
		t.say("Its user asked to cancel it.")
	}
}

func (t *teller) ended(m *protocol.Ended) {
	for i := range m.Outcomes {
		if o := &m.Outcomes[i]; o.Job == t.id {
			t.dequeue()
			t.outcome, t.running = o, ""
			clear(t.ceded)
			t.say("It %s.", verdict(o))
		}
	}
}
