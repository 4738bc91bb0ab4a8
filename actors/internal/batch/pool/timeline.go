package pool

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Timeline says what each node has free over the time to come. Reset makes it ready.
type Timeline struct {
	// Place, if set, chooses among the nodes that have room.
	Place policy.Place

	now   protocol.Time
	nodes []policy.Node
	lines []line // one for each node
	// open holds at least the indexes of the nodes that have a free core now, if it is
	// known. On a busy site those are few, which keeps backfilling cheap.
	open      []int
	openKnown bool
	misfits   misfits

	rooms []policy.Room // only kept for its memory
	sweep sweep         // likewise
}

// Slot is a time and a place for a job. Start is Never if there is none.
type Slot struct {
	Job        *policy.BatchJob
	Start, End protocol.Time
	Shares     []protocol.Share
}

// SlotOf returns the slot of a running job.
func SlotOf(job *policy.BatchJob) Slot {
	return Slot{Job: job, Start: job.Start, End: job.End, Shares: job.Shares}
}

// Equal reports whether two slots are the same time and place.
func (s Slot) Equal(other Slot) bool {
	return s.Start == other.Start && s.End == other.End && slices.EqualFunc(s.Shares, other.Shares, func(a, b protocol.Share) bool {
		return a.Resources == b.Resources && slices.Equal(a.Nodes, b.Nodes)
	})
}

// AppendSpans appends a span of a site for each of the slot's shares.
func (s Slot) AppendSpans(spans []protocol.Span, site string) []protocol.Span {
	for _, share := range s.Shares {
		span := protocol.Span{Site: site, Nodes: share.Nodes, Start: s.Start, End: s.End}
		if !share.Whole() {
			span.Share = new(share.Resources)
		}
		spans = append(spans, span)
	}
	return spans
}

// Reset makes t the timeline of a site on which no more jobs start. It holds until
// the view's nodes fail or return.
func (t *Timeline) Reset(v *policy.BatchView) {
	t.Advance(v.Now)
	t.nodes = v.Nodes
	t.lines = slices.Grow(t.lines[:0], len(v.Nodes))[:len(v.Nodes)]
	for i := range v.Nodes {
		t.lines[i] = append(t.lines[i][:0], step{v.Now, v.Nodes[i].Free})
	}
	for _, job := range v.Running {
		t.Give(Slot{Start: job.End, End: protocol.Never, Shares: job.Shares})
	}
	t.Reserve(v.Reserved)
}

// Foresee makes t the timeline of nodes that are busy only during some spans.
func (t *Timeline) Foresee(now protocol.Time, nodes []policy.Node, busy []protocol.Span) {
	t.Reset(&policy.BatchView{Now: now, Nodes: nodes})
	for i := range nodes {
		t.lines[i][0].free = nodes[i].Group.Capacity()
	}
	for _, span := range busy {
		share := protocol.Share{Nodes: span.Nodes}
		if span.Share != nil {
			share.Resources = *span.Share
		}
		t.Take(Slot{Start: span.Start, End: span.End, Shares: []protocol.Share{share}})
	}
}

// Reserve takes nodes for advance reservations, and returns their slots. Those only
// count whole nodes. Naming them in order of start finds enough whenever the counts fit.
func (t *Timeline) Reserve(reservations []policy.Reservation) (slots []Slot) {
	byStart := func(a, b policy.Reservation) int { return cmp.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedStableFunc(slices.Values(reservations), byStart) {
		slot := Slot{Start: r.Start, End: r.End, Shares: []protocol.Share{{Nodes: t.IdleDuring(r.Start, r.End).Lowest(r.Nodes)}}}
		t.Take(slot)
		slots = append(slots, slot)
	}
	return slots
}

// Advance forgets the time before now.
func (t *Timeline) Advance(now protocol.Time) { t.now, t.openKnown, t.misfits = now, false, misfits{} }

// Take marks a slot's shares as busy.
func (t *Timeline) Take(s Slot) { t.change(s, -1) }

// Give marks a slot's shares as free.
func (t *Timeline) Give(s Slot) {
	t.change(s, 1)
	t.openKnown = t.openKnown && s.Start > t.now
	t.misfits = misfits{}
}

func (t *Timeline) change(s Slot, sign int) {
	from := max(s.Start, t.now)
	if from >= s.End {
		return
	}
	for _, share := range s.Shares {
		for i := range Indexes(t.nodes, share.Nodes) {
			t.lines[i] = t.lines[i].since(t.now).add(from, s.End, Amount(share, &t.nodes[i]), sign)
		}
	}
}

// IdleDuring returns the working nodes that have no job at any time in [from, to).
func (t *Timeline) IdleDuring(from, to protocol.Time) (idle protocol.NodeSet) {
	for i := range t.nodes {
		n := &t.nodes[i]
		if !n.Down && t.lines[i].least(from, to) == n.Group.Capacity() {
			idle = appendNode(idle, n.ID)
		}
	}
	return idle
}

// Holds reports whether a slot is still free.
func (t *Timeline) Holds(s Slot) bool {
	for _, share := range s.Shares {
		for i := range Indexes(t.nodes, share.Nodes) {
			free, amount := t.lines[i].least(s.Start, s.End), Amount(share, &t.nodes[i])
			if t.nodes[i].Down || Lesser(free, amount) != amount {
				return false
			}
		}
	}
	return s.Start >= t.now && s.Start != protocol.Never
}

// gather returns the nodes that have room for a job during its estimate, if it starts at
// a time. It may stop as soon as they hold the job. They ascend, and the next call of any
// method overwrites them.
func (t *Timeline) gather(job *policy.BatchJob, at protocol.Time, stopEarly bool) []policy.Room {
	count := len(t.nodes)
	if at == t.now {
		t.findOpen()
		count = len(t.open)
	}
	t.rooms = t.rooms[:0]
	left, p := tasksOf(job), newProbe(job)
	for i := range count {
		if at == t.now {
			i = t.open[i]
		}
		room := t.room(&p, i, at)
		if room.Tasks == 0 {
			continue
		}
		t.rooms = append(t.rooms, room)
		left -= room.Tasks
		if stopEarly && left <= 0 && len(t.rooms) >= job.Nodes && allows(job, len(t.rooms)) {
			break
		}
	}
	return t.rooms
}

func (t *Timeline) room(p *probe, i int, at protocol.Time) policy.Room {
	n, l := &t.nodes[i], t.lines[i]
	if p.most(n) == 0 {
		return policy.Room{}
	}
	free, tasks := p.room(l[l.index(at):], at)
	return policy.Room{Node: n.ID, Group: n.Group, Free: free, Tasks: tasks}
}

func (t *Timeline) findOpen() {
	if t.openKnown {
		return
	}
	t.open, t.openKnown = t.open[:0], true
	for i, l := range t.lines {
		if !t.nodes[i].Down && l[l.index(t.now)].free.Cores > 0 {
			t.open = append(t.open, i)
		}
	}
}

// Suits reports whether a job could use any node of some shares.
func (t *Timeline) Suits(job *policy.BatchJob, shares []protocol.Share) bool {
	p := newProbe(job)
	for _, share := range shares {
		for i := range Indexes(t.nodes, share.Nodes) {
			if p.most(&t.nodes[i]) > 0 {
				return true
			}
		}
	}
	return false
}

// Widest returns a number of nodes beyond which no job fits now.
func (t *Timeline) Widest() int {
	t.findOpen()
	return len(t.open)
}

// Fits reports whether a job can start now.
func (t *Timeline) Fits(job *policy.BatchJob) bool {
	if t.Widest() < job.Nodes || t.misfits.cover(job) {
		return false
	}
	if enough(job, t.gather(job, t.now, true)) == nil {
		t.misfits.add(job)
		return false
	}
	return true
}

// Fit returns the job's slot if it can start now.
func (t *Timeline) Fit(job *policy.BatchJob) (Slot, bool) {
	if !t.Fits(job) {
		return Slot{}, false
	}
	return t.fitAt(job, t.now)
}

func (t *Timeline) fitAt(job *policy.BatchJob, at protocol.Time) (Slot, bool) {
	rooms := t.gather(job, at, t.Place == nil)
	if enough(job, rooms) == nil {
		return Slot{}, false
	}
	if t.Place != nil {
		t.Place.Sort(job, rooms)
	}
	return Slot{Job: job, Start: at, End: at.Add(job.Estimate), Shares: Choose(job, rooms)}, true
}

// MakeWay frees the fewest of the running victims that let a job start now, sparing
// the later ones first, and returns them and the job's slot. If even all of them are
// too few, it returns none and leaves the timeline as it was.
func (t *Timeline) MakeWay(job *policy.BatchJob, victims []*policy.BatchJob) (needed []*policy.BatchJob, slot Slot) {
	fits := func() bool { return enough(job, t.gather(job, t.now, true)) != nil }
	freed := 0
	for ; freed < len(victims) && !fits(); freed++ {
		t.Give(SlotOf(victims[freed]))
	}
	possible := fits()
	for _, victim := range slices.Backward(victims[:freed]) {
		t.Take(SlotOf(victim))
		if possible && !fits() {
			t.Give(SlotOf(victim))
			needed = append(needed, victim)
		}
	}
	if needed == nil {
		return nil, Slot{}
	}
	slices.Reverse(needed)
	slot, _ = t.Fit(job)
	return needed, slot
}
