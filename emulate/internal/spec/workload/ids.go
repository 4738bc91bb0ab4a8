package workload

import (
	"hash/maphash"
	"slices"
)

// An idSieve finds the ids that a log may have twice, without keeping the others.
// Ids that ascend need no memory. Any others need 8 bytes each while the log is
// scanned, and one more pass if some have the same hash. Only those suspects are
// then compared in full, so the hash decides nothing.
type idSieve struct {
	seed      maphash.Seed
	unordered bool
	suspects  map[uint64]bool

	// The rest is of the current pass.
	previous string
	hashes   []uint64
	lines    map[string]int
}

func newIDSieve() *idSieve {
	return &idSieve{seed: maphash.MakeSeed(), suspects: map[uint64]bool{}, lines: map[string]int{}}
}

func (s *idSieve) suspected(id string) bool {
	return len(s.suspects) > 0 && s.suspects[maphash.String(s.seed, id)]
}

// add notes the id on a line. It returns an earlier line that has it too, or 0.
// The first id that is out of order ends the pass.
func (s *idSieve) add(id string, line int) (earlier int, err error) {
	switch {
	case s.suspected(id):
		earlier, s.lines[id] = s.lines[id], line
	case s.unordered:
		s.hashes = append(s.hashes, maphash.String(s.seed, id))
	case len(id) > len(s.previous) || len(id) == len(s.previous) && id > s.previous:
		s.previous = id
	default:
		s.unordered, err = true, errAgain
	}
	return earlier, err
}

// endPass reports whether the pass has found new suspects, so that another is needed.
func (s *idSieve) endPass() (again bool) {
	slices.Sort(s.hashes)
	for i := 1; i < len(s.hashes); i++ {
		if s.hashes[i] == s.hashes[i-1] {
			s.suspects[s.hashes[i]], again = true, true
		}
	}
	s.hashes, s.lines = nil, map[string]int{}
	return again
}
