package workload

import (
	"hash/maphash"
	"slices"
	"strings"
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

// jobNumbers is the set of the numbers in the ids so far: the 7 of 7_3 and of east:7.
// It takes about a bit for each job, since logs number their jobs densely.
type jobNumbers struct {
	words map[int]*uint64
	// last is the word at lastIndex, which the next number is likely to be in.
	last      *uint64
	lastIndex int
}

// numberIn returns the number of an id, or -1.
func numberIn(id string) int {
	id = id[strings.LastIndexByte(id, ':')+1:]
	n, digits := 0, 0
	for digits < min(len(id), 18) && id[digits] >= '0' && id[digits] <= '9' {
		n = 10*n + int(id[digits]-'0')
		digits++
	}
	if digits == 0 {
		return -1
	}
	return n
}

func (s *jobNumbers) add(id string) {
	n := numberIn(id)
	if n < 0 {
		return
	}
	if s.last == nil || n/64 != s.lastIndex {
		s.lastIndex = n / 64
		if s.words[s.lastIndex] == nil {
			s.words[s.lastIndex] = new(uint64)
		}
		s.last = s.words[s.lastIndex]
	}
	*s.last |= 1 << (n % 64)
}

// lacks reports whether an id has a number that no id so far has had.
func (s *jobNumbers) lacks(id string) bool {
	n := numberIn(id)
	return n >= 0 && (s.words[n/64] == nil || *s.words[n/64]&(1<<(n%64)) == 0)
}
