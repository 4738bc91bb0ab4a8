package resize

import (
	"container/heap"
	"slices"
	"sort"

	"github.com/gridstage/gridstage/actors/policy"
)

// A Deal moves the nodes of one view. It can go on when a job has left, and the others
// then have what a new plan without that job would give them.
type Deal struct {
	hands hands
	left  []bool // by index in the view
}

// A hand is a job that can change further.
type hand struct {
	job int // its index in the view
	// The lowest rank moves next, and of equal ones the lowest order.
	rank, order int
	room        int
}

// NewDeal begins to hand out at most the view's Nodes.
func (t Turns) NewDeal(v *policy.ResizeView) *Deal { return t.newDeal(v, 1) }

func (t Turns) newDeal(v *policy.ResizeView, direction int) *Deal {
	d := &Deal{hands: make(hands, 0, len(v.Jobs)), left: make([]bool, len(v.Jobs))}
	roomBefore := 0
	for order := range v.Jobs {
		i := order
		if direction < 0 {
			i = len(v.Jobs) - 1 - order
		}
		j := &v.Jobs[i]
		room := min(j.Max-j.Size, v.Nodes)
		if direction < 0 {
			room = min(j.Size-j.Min, v.Nodes)
		}
		if room > 0 {
			d.hands = append(d.hands, hand{job: i, rank: t(j.Size, direction, roomBefore), order: order, room: room})
			roomBefore += room
		}
	}
	heap.Init(&d.hands)
	return d
}

// Leave takes the job with an index out of the deal.
func (d *Deal) Leave(job int) { d.left[job] = true }

// Move moves more nodes, as far as the jobs have room. It may name a job more than once.
func (d *Deal) Move(nodes int, moved func(job, nodes int)) {
	if nodes > len(d.hands) {
		nodes -= d.moveWholeRanks(nodes, moved)
	}
	for nodes > 0 && len(d.hands) > 0 {
		next := &d.hands[0]
		if d.isOut(*next) {
			heap.Pop(&d.hands)
			continue
		}
		next.rank, next.room, nodes = next.rank+1, next.room-1, nodes-1
		moved(next.job, 1)
		heap.Fix(&d.hands, 0)
	}
}

func (d *Deal) isOut(h hand) bool { return h.room == 0 || d.left[h.job] }

// moveWholeRanks raises all jobs to the highest rank for which the nodes are enough, and
// returns how many that took. Fewer nodes than jobs remain, however large the site is.
func (d *Deal) moveWholeRanks(nodes int, moved func(job, nodes int)) (taken int) {
	d.hands = slices.DeleteFunc(d.hands, d.isOut)
	if len(d.hands) == 0 {
		return 0
	}
	lowest, highest := d.hands[0].rank, d.hands[0].rank
	for _, h := range d.hands {
		lowest, highest = min(lowest, h.rank), max(highest, h.rank+h.room)
	}
	rank := lowest + sort.Search(highest-lowest, func(above int) bool { return d.hands.nodesTo(lowest+above+1) > nodes })
	for i := range d.hands {
		h := &d.hands[i]
		n := h.nodesTo(rank)
		if n > 0 {
			h.rank, h.room, taken = h.rank+n, h.room-n, taken+n
			moved(h.job, n)
		}
	}
	heap.Init(&d.hands)
	return taken
}

// nodesTo returns the nodes that it takes to reach a rank, or to use up the room.
func (h hand) nodesTo(rank int) int { return min(max(rank-h.rank, 0), h.room) }

// hands is a heap, with the hand whose turn it is on top.
type hands []hand

func (hs hands) nodesTo(rank int) (nodes int) {
	for _, h := range hs {
		nodes += h.nodesTo(rank)
	}
	return nodes
}

func (hs hands) Len() int      { return len(hs) }
func (hs hands) Swap(a, b int) { hs[a], hs[b] = hs[b], hs[a] }
func (hs *hands) Push(h any)   { *hs = append(*hs, h.(hand)) }

func (hs hands) Less(a, b int) bool {
	if hs[a].rank != hs[b].rank {
		return hs[a].rank < hs[b].rank
	}
	return hs[a].order < hs[b].order
}

// Pop returns nil, which saves boxing a hand that nobody wants.
func (hs *hands) Pop() any {
	*hs = (*hs)[:len(*hs)-1]
	return nil
}
