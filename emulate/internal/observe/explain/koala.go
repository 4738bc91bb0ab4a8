package explain

import (
	"fmt"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// The sentences about a job of KOALA.

func (x *explainer) remarkOnKoala() {
	remarkOn(x, x.arrived)
	remarkOn(x, x.claim)
	remarkOn(x, x.refused)
	remarkOn(x, x.lost)
	remarkOn(x, func(m *protocol.Grow) {
		x.sayOf(m.Job, "KOALA offered it %s%s.", units.Count(sum(m.By), "more node"), because(m.Why))
	})
	remarkOn(x, func(m *protocol.Shrink) {
		x.sayOf(m.Job, "KOALA told it to shrink to %s%s.", x.sizes(m.To), because(m.Why))
	})
	remarkOn(x, func(m *protocol.HandBack) {
		x.sayOf(m.Job, "It handed %s back to KOALA%s.", units.Count(sum(m.Nodes), "node"), because(m.Why))
	})
	remarkOn(x, func(m *protocol.Acknowledge) {
		if m.Why != "" {
			x.sayOf(m.Job, "It then held %s%s.", x.sizes(m.Sizes), because(m.Why))
		}
	})
	remarkOn(x, func(m *protocol.Suspend) {
		if x.message.To != protocol.Workers { // to whom each site passes it on
			x.sayOf(m.Job, "Its processes on site %s were asked to save their state and exit.", x.message.To.Name())
		}
	})
	remarkOn(x, func(m *protocol.Ask) { x.sayOf(m.Job, "It asked to grow to %s.", x.sizes(m.To)) })
	remarkOn(x, func(m *protocol.Deny) { x.sayOf(m.Job, "KOALA did not let it grow%s.", because(m.Why)) })
}

func sum(sizes []int) (total int) {
	for _, n := range sizes {
		total += n
	}
	return total
}

// sizes returns "4 nodes", or "7 nodes (4 on a and 3 on b)".
func (x *explainer) sizes(sizes []int) string {
	total := units.Count(sum(sizes), "node")
	if len(sizes) < 2 || x.job == nil || len(sizes) != len(x.job.Parts) {
		return total
	}
	each := make([]string, len(sizes))
	for i, n := range sizes {
		each[i] = fmt.Sprintf("%d on %s", n, x.job.Parts[i].Site)
	}
	return fmt.Sprintf("%s (%s)", total, join(each))
}

func (x *explainer) placed(verb string, p *protocol.Placement) {
	x.lastWait = nil
	var parts, copies []string
	for _, part := range p.Parts {
		parts = append(parts, fmt.Sprintf("%s of site %s", units.Count(part.Nodes, "node"), part.Site))
	}
	x.say("KOALA %s on %s%s.", verb, join(parts), because(p.Why))
	for _, c := range p.Copies {
		copies = append(copies, fmt.Sprintf("%s from %s to %s", c.File, c.From, c.To))
	}
	if copies != nil {
		x.say("It had to wait for the copy of %s, which was expected to take %s.", join(copies), since(x.now, max(p.Start, x.now)))
	}
}

func (x *explainer) arrived(m *protocol.Arrived) {
	x.sayOf(m.Job, "File %s arrived at site %s.", m.Copy.File, m.Copy.To)
}

func (x *explainer) claim(m *protocol.Claim) {
	if m.From > x.now {
		x.sayOf(m.Job, "It asked site %s to reserve %s from %s.", x.message.To.Name(), units.Count(m.Nodes, "node"), x.at(m.From))
	}
}

func (x *explainer) granted(e *jobstate.Event) {
	ready := ""
	if e.Expected > x.now {
		ready = fmt.Sprintf(" They were all submitted %s later.", since(x.now, e.Expected))
	}
	x.say("Site %s granted it %s.%s%s", e.Site, nodes(e.Nodes), x.freedBy(e.Site, e.Nodes), ready)
	x.ceded[e.Site] = x.ceded[e.Site].Minus(e.Nodes)
}

func (x *explainer) released(e *jobstate.Event) {
	if e.Shrunk {
		x.ceded[e.Site] = x.ceded[e.Site].Union(e.Nodes.Minus(x.jobs.Site(e.Site).Down))
	}
}

// taken notes that another job has got nodes, which the story's job may have given up.
func (x *explainer) taken(e *jobstate.Event) {
	ours := x.ceded[e.Site].Intersect(e.Nodes)
	if ours == nil {
		return
	}
	x.ceded[e.Site] = x.ceded[e.Site].Minus(ours)
	x.say("Of what it had given up on site %s, %s went to %s.", e.Site, nodes(ours), x.name(e.Job.ID))
}

func (x *explainer) refused(m *protocol.Refused) {
	var rivals []string
	for _, id := range m.Rivals {
		rivals = append(rivals, x.name(id))
	}
	took := ""
	if rivals != nil {
		took = fmt.Sprintf(" The nodes had gone to %s.", join(rivals))
	}
	x.sayOf(m.Job, "Site %s refused its claim%s.%s", x.message.From.Name(), because(m.Why), took)
}

func (x *explainer) lost(m *protocol.Lost) {
	x.sayOf(m.Job, "It lost %s of site %s to a failure.", nodes(m.Nodes), x.message.From.Name())
}

func (x *explainer) resized(m *protocol.Resized) {
	verb, pause := "grew", ""
	if sum(m.To) < sum(m.From) {
		verb = "shrank"
	} else if sum(m.To) == sum(m.From) {
		verb = "changed"
	}
	if m.Until > x.now {
		pause = fmt.Sprintf(" That stopped it for %s.", units.Human(m.Until.Sub(x.now)))
	}
	x.runsOn = x.sizes(m.To)
	lead := fmt.Sprintf("With %.0f%% of its work done, it", 100*m.Done)
	if x.job.Command != nil {
		lead = "It" // a program does not say how far it is
	}
	x.say("%s %s from %d to %s%s.%s", lead, verb, sum(m.From), x.runsOn, because(m.Why), pause)
}
