package explain

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// A placement is what KOALA and the job's runner have said of its components.
type placement struct {
	parts []protocol.Part
	// ceded holds by site the nodes that the job gave up while it ran, and that no
	// job has taken since.
	ceded map[string]protocol.NodeSet
}

func (t *teller) hearKoala() {
	on(t, t.placed)
	on(t, t.moved)
	on(t, t.arrived)
	on(t, t.claim)
	onAll(t, t.granted)
	on(t, t.refused)
	onAll(t, t.release)
	on(t, t.lost)
	on(t, t.launched)
	on(t, t.resized)
	on(t, t.requeue)
	on(t, func(m *protocol.Grow) {
		t.sayOf(m.Job, "KOALA offered it %s%s.", units.Count(sum(m.By), "more node"), because(m.Why))
	})
	on(t, func(m *protocol.Shrink) {
		t.sayOf(m.Job, "KOALA told it to shrink to %s%s.", t.sizes(m.To), because(m.Why))
	})
	on(t, func(m *protocol.HandBack) {
		t.sayOf(m.Job, "It handed %s back to KOALA%s.", units.Count(sum(m.Nodes), "node"), because(m.Why))
	})
	on(t, func(m *protocol.Acknowledge) {
		if m.Why != "" {
			t.sayOf(m.Job, "It then held %s%s.", t.sizes(m.Sizes), because(m.Why))
		}
	})
	on(t, func(m *protocol.Ask) { t.sayOf(m.Job, "It asked to grow to %s.", t.sizes(m.To)) })
	on(t, func(m *protocol.Deny) { t.sayOf(m.Job, "KOALA did not let it grow%s.", because(m.Why)) })
}

func sum(sizes []int) (total int) {
	for _, n := range sizes {
		total += n
	}
	return total
}

// sizes returns "4 nodes", or "7 nodes (4 on a and 3 on b)".
func (t *teller) sizes(sizes []int) string {
	total := units.Count(sum(sizes), "node")
	if len(sizes) < 2 || len(sizes) != len(t.parts) {
		return total
	}
	each := make([]string, len(sizes))
	for i, n := range sizes {
		each[i] = fmt.Sprintf("%d on %s", n, t.parts[i].Site)
	}
	return fmt.Sprintf("%s (%s)", total, join(each))
}

func (t *teller) placed(m *protocol.RunnerConfig) {
	if m.Job.ID == t.id {
		t.sayPlacement("placed it", &m.Placement)
	}
}

func (t *teller) moved(m *protocol.Moved) {
	if m.Job == t.id && m.Parts != nil {
		t.sayPlacement("moved it", &m.Placement)
	}
}

func (t *teller) sayPlacement(verb string, p *protocol.Placement) {
	t.parts = p.Parts
	var parts, copies []string
	for _, part := range p.Parts {
		parts = append(parts, fmt.Sprintf("%s of site %s", units.Count(part.Nodes, "node"), part.Site))
	}
	t.say("KOALA %s on %s%s.", verb, join(parts), because(p.Why))
	for _, c := range p.Copies {
		copies = append(copies, fmt.Sprintf("%s from %s to %s", c.File, c.From, c.To))
	}
	if copies != nil {
		t.say("It had to wait for the copy of %s, which was expected to take %s.", join(copies), since(t.now, max(p.Start, t.now)))
	}
}

func (t *teller) arrived(m *protocol.Arrived) {
	t.sayOf(m.Job, "File %s arrived at site %s.", m.Copy.File, m.Copy.To)
}

func (t *teller) claim(m *protocol.Claim) {
	if m.From > t.now {
		t.sayOf(m.Job, "It asked site %s to reserve %s from %v.", t.message.To.Name(), units.Count(m.Nodes, "node"), m.From)
	}
}

func (t *teller) granted(m *protocol.Granted) {
	name := t.message.From.Name()
	s := t.site(name)
	if m.Job == t.id {
		ready := ""
		if m.Ready > t.now {
			ready = fmt.Sprintf(" Submitting them took %s.", since(t.now, m.Ready))
		}
		t.say("Site %s granted it %s.%s%s", name, nodes(m.Nodes), t.freedBy(name, m.Nodes), ready)
	}
	t.taken(name, m.Job, m.Nodes)
	s.held[m.Job] = holding{job: m.Job, nodes: s.held[m.Job].nodes.Union(m.Nodes)}
}

// taken notes that a job has got some nodes, which may have been ours.
func (t *teller) taken(site string, job protocol.JobID, taken protocol.NodeSet) {
	if ours := t.ceded[site].Intersect(taken); ours != nil {
		if t.ceded[site] = t.ceded[site].Minus(ours); job != t.id {
			t.say("Of what it had given up on site %s, %s went to %s.", site, nodes(ours), t.name(job))
		}
	}
}

func (t *teller) refused(m *protocol.Refused) {
	var rivals []string
	for _, id := range m.Rivals {
		rivals = append(rivals, t.name(id))
	}
	took := ""
	if rivals != nil {
		took = fmt.Sprintf(" The nodes had gone to %s.", join(rivals))
	}
	t.sayOf(m.Job, "Site %s refused its claim%s.%s", t.message.From.Name(), because(m.Why), took)
}

func (t *teller) release(m *protocol.Release) {
	name := t.message.To.Name()
	s := t.site(name)
	held := s.held[m.Job].nodes
	freed := held
	if !m.All {
		freed = held.Intersect(m.Nodes)
	}
	if s.held[m.Job] = (holding{job: m.Job, nodes: held.Minus(freed)}); slices.Equal(held, freed) {
		delete(s.held, m.Job)
	}
	s.free(t.now, holding{job: m.Job, nodes: freed})
	if m.Job == t.id && !m.All {
		t.ceded[name] = t.ceded[name].Union(freed.Minus(s.down))
	}
}

func (t *teller) lost(m *protocol.Lost) {
	t.sayOf(m.Job, "It lost %s of site %s to a failure.", nodes(m.Nodes), t.message.From.Name())
}

func (t *teller) launched(m *protocol.Started) {
	if m.Job != t.id {
		return
	}
	again := ""
	if m.Attempt > 1 {
		again = " again"
	}
	t.running = t.sizes(m.Sizes)
	t.say("It started%s on %s.", again, t.running)
}

func (t *teller) resized(m *protocol.Resized) {
	if m.Job != t.id {
		return
	}
	verb, pause := "grew", ""
	if sum(m.To) < sum(m.From) {
		verb = "shrank"
	} else if sum(m.To) == sum(m.From) {
		verb = "changed"
	}
	if m.Until > t.now {
		pause = fmt.Sprintf(" That stopped it for %s.", units.Human(m.Until.Sub(t.now)))
	}
	t.running = t.sizes(m.To)
	lead := fmt.Sprintf("With %.0f%% of its work done, it", 100*m.Done)
	if t.job.Command != nil {
		lead = "It" // a program does not say how far it is
	}
	t.say("%s %s from %d to %s%s.%s", lead, verb, sum(m.From), t.running, because(m.Why), pause)
}

func (t *teller) requeue(m *protocol.Requeue) {
	if m.Job == t.id {
		t.running = ""
		t.say("It went back to KOALA's queue%s.", because(m.Why))
	}
}
