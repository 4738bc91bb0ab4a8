package slurm

import (
	"math/rand/v2"
	"testing"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// unit is what all times are multiples of.
const unit = 10 * protocol.Second

// randomSite has 6 nodes of 4 cores, and may have running jobs and reservations.
func randomSite(r *rand.Rand, running, reserved bool) *site {
	const horizon = 100
	at := func(n int) protocol.Time { return protocol.Time(protocol.Duration(n) * unit) }
	group := &protocol.NodeGroup{Nodes: protocol.NodeRange(0, 6), Resources: protocol.Resources{Cores: 4}}
	s := new(site)
	s.load(&policy.BatchView{Nodes: pool.Add(nil, group.Nodes, group)}, true)
	for node := range 6 {
		for jobs := r.IntN(5); running && jobs > 0; jobs-- {
			s.occupy([]protocol.Share{{Nodes: protocol.NodeRange(node, 1), Resources: protocol.Resources{Cores: 1}}}, at(1+r.IntN(horizon/2)))
		}
		for from := r.IntN(horizon); reserved && from < horizon; from += 5 + r.IntN(horizon) {
			s.reserve(protocol.NodeRange(node, 1), span{at(from), at(from + 1 + r.IntN(5))})
		}
	}
	return s
}

// fitsAt is the naive test of one start.
func fitsAt(s *site, e *entry, start protocol.Time) bool {
	var rooms []policy.Room
	for i := range s.nodes {
		room := pool.RoomOn(e.BatchJob, &s.nodes[i], s.freeAt(i, start))
		for _, r := range s.reserved[i] {
			if r.to > start && r.from <= start.Add(e.Estimate) {
				room.Tasks = 0
			}
		}
		if room.Tasks > 0 {
			rooms = append(rooms, room)
		}
	}
	return pool.Holds(e.BatchJob, rooms)
}

// Slurm's estimate is never early. Reservations alone never make it late, and running jobs
// alone by no more than the last batch of ends, which reaches twice as far as the one before.
func TestPlannedStartsAgainstANaiveSearch(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		running, reserved := seed%3 != 0, seed%3 != 1
		s := randomSite(r, running, reserved)
		needs := []*protocol.Needs{nil, {Resources: protocol.Resources{Cores: 1 + r.IntN(4)}}, {Tasks: 4 + r.IntN(18)}}[r.IntN(3)]
		e := &entry{BatchJob: &policy.BatchJob{Nodes: 1 + r.IntN(4), Estimate: unit * protocol.Duration(1+r.IntN(20)), Spec: &protocol.Job{Needs: needs}}}
		var first protocol.Time
		for !fitsAt(s, e, first) {
			first = first.Add(unit)
		}

		start, rooms := s.earliest(e, protocol.Time(protocol.Day), 0)
		switch {
		case start == protocol.Never || !fitsAt(s, e, start) || !pool.Holds(e.BatchJob, rooms):
			t.Fatalf("seed %d: the job does not fit at %v", seed, start)
		case s.fitsNow(e) != (first == 0):
			t.Fatalf("seed %d: the job fits from %v, and fitsNow disagrees", seed, first)
		case (first == 0 || !running) && start != first, !reserved && start > (2*first).Add(2*firstStride):
			t.Fatalf("seed %d: the start is %v, and the job fits from %v", seed, start, first)
		}
	}
}
