package classify

import (
	"cmp"
	"slices"
)

// A relation says which of the items 0, 1, ... may share a class. It is
// symmetric, and need not be transitive.
type relation [][]bool

func newRelation(n int, holds func(x, y int) bool) relation {
	r := make(relation, n)
	for x := range r {
		r[x] = make([]bool, n)
	}
	for x := range r {
		for y := x + 1; y < n; y++ {
			r[x][y] = holds(x, y)
			r[y][x] = r[x][y]
		}
	}
	return r
}

// admits is the paper's COMPATIBLE_CLASS.
func (r relation) admits(class []int, x int) bool {
	return !slices.ContainsFunc(class, func(y int) bool { return !r[x][y] })
}

// firstFit is the paper's Algorithm 1: each item joins the first class that
// admits it, or else begins one.
func (r relation) firstFit() (classes [][]int) {
	for x := range r {
		if i := slices.IndexFunc(classes, func(class []int) bool { return r.admits(class, x) }); i >= 0 {
			classes[i] = append(classes[i], x)
		} else {
			classes = append(classes, []int{x})
		}
	}
	return classes
}

// searchEffort bounds the search for fewer classes, which is graph colouring.
// It counts looks at the relation, not time, so that every run finds the same.
const searchEffort = 5_000_000

// fewest returns the fewest classes that it can find, and those of firstFit
// unless it finds fewer. It is Brélaz's DSATUR with backtracking.
func (r relation) fewest() [][]int {
	s := search{relation: r, best: r.firstFit(), placed: make([]bool, len(r))}
	// Items that exclude each other need a class each.
	var loners []int
	for x := range r {
		if !slices.ContainsFunc(loners, func(y int) bool { return r[x][y] }) {
			loners = append(loners, x)
		}
	}
	s.least = len(loners)
	s.extend(nil)
	return ordered(s.best)
}

type search struct {
	relation
	placed       []bool
	best         [][]int
	least, spent int
}

func (s *search) extend(classes [][]int) {
	if len(s.best) <= max(len(classes), s.least) || s.spent > searchEffort {
		return
	}
	x := s.hardest(classes)
	if x < 0 {
		s.best = nil
		for _, class := range classes {
			s.best = append(s.best, slices.Clone(class))
		}
		return
	}
	s.placed[x] = true
	for i, class := range classes {
		if s.admits(class, x) {
			classes[i] = append(class, x)
			s.extend(classes)
			classes[i] = class
		}
	}
	s.extend(append(classes, []int{x}))
	s.placed[x] = false
}

// hardest returns the item left that the fewest classes admit, or -1.
func (s *search) hardest(classes [][]int) int {
	hardest, fewest := -1, len(classes)+1
	for x, placed := range s.placed {
		if placed {
			continue
		}
		s.spent += len(s.placed)
		choices := 0
		for _, class := range classes {
			if s.admits(class, x) {
				choices++
			}
		}
		if choices < fewest {
			hardest, fewest = x, choices
		}
	}
	return hardest
}

// around partitions the items without parting any of the blocks.
func (r relation) around(blocks [][]int, partition func(relation) [][]int) [][]int {
	classes := partition(newRelation(len(blocks), func(i, j int) bool {
		return !slices.ContainsFunc(blocks[i], func(x int) bool { return !r.admits(blocks[j], x) })
	}))
	for c, members := range classes {
		classes[c] = nil
		for _, i := range members {
			classes[c] = append(classes[c], blocks[i]...)
		}
	}
	return ordered(classes)
}

func ordered(classes [][]int) [][]int {
	for _, class := range classes {
		slices.Sort(class)
	}
	slices.SortFunc(classes, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	return classes
}
