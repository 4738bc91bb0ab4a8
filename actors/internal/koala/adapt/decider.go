package adapt

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/actors/internal/koala/vector"
	"github.com/gridstage/gridstage/protocol"
)

// decider takes all the nodes that the application can use, unless one of the
// job's rules says otherwise.
type decider struct {
	*protocol.Malleable
	wanted int // the most nodes that the application has a use for
}

func (d *decider) Decide(e dynaco.Event, s *dynaco.State) dynaco.Strategy {
	switch e.Kind {
	case dynaco.Want:
		d.wanted = min(max(e.Nodes, d.Min), d.Max)
		return dynaco.Strategy{Sizes: d.descend(d.climb(s.Using, s.Max, d.wanted), s.Min, d.wanted)}
	case dynaco.Offer, dynaco.Shrink, dynaco.Grant, dynaco.Obtained, dynaco.Failure:
		strategy := d.applyRules(e, s, d.best(s, e.Sizes, d.wanted))
		if vector.Sum(strategy.Sizes) < d.Min {
			strategy.Sizes = nil
		}
		return strategy
	}
	return dynaco.Strategy{}
}

func (d *decider) applyRules(e dynaco.Event, s *dynaco.State, sizes []int) dynaco.Strategy {
	i := slices.IndexFunc(d.Rules, func(r protocol.Rule) bool { return matches(r, e, s, sizes) })
	switch {
	case i >= 0 && d.Rules[i].Decline:
		return dynaco.Strategy{Why: fmt.Sprintf("its rule %d declined", i+1)}
	case i >= 0 && d.Rules[i].Step > 0:
		step := d.Rules[i].Step
		return dynaco.Strategy{
			Sizes: d.best(s, e.Sizes, min(d.wanted, vector.Sum(s.Using)+step)),
			Why:   fmt.Sprintf("its rule %d takes at most %d at a time", i+1, step),
		}
	case vector.Sum(e.Sizes) > d.wanted:
		return dynaco.Strategy{Sizes: sizes, Why: fmt.Sprintf("the application wanted no more than %d", d.wanted)}
	case d.PowersOfTwo:
		return dynaco.Strategy{Sizes: sizes, Why: "it can use only powers of two"}
	}
	return dynaco.Strategy{Sizes: sizes}
}

func matches(r protocol.Rule, e dynaco.Event, s *dynaco.State, sizes []int) bool {
	if dynaco.EventKind(r.On) != e.Kind || vector.Sum(s.Using) < r.SizeAtLeast {
		return false
	}
	remaining := s.Remaining(s.Using)
	return (r.RemainingBelow == 0 || remaining < r.RemainingBelow) &&
		(r.GainBelow == 0 || float64(remaining) < r.GainBelow*float64(s.Remaining(sizes)))
}

// best returns the largest sizes within limits that the application can use. It
// grows to no more than most nodes.
func (d *decider) best(s *dynaco.State, limits []int, most int) []int {
	sizes := make([]int, len(limits))
	for i, limit := range limits {
		sizes[i] = d.floor(min(limit, s.Using[i]))
	}
	return d.climb(sizes, limits, most)
}

// climb grows sizes for as long as they stay within limits and most.
func (d *decider) climb(sizes, limits []int, most int) []int {
	allowed := func(next []int) bool { return vector.Sum(next) <= most && vector.Within(next, limits) }
	sizes = d.leap(sizes, limits, 1, allowed)
	for {
		next := d.step(sizes, 1, allowed)
		if next == nil {
			return sizes
		}
		sizes = next
	}
}

// descend shrinks sizes until they are within most, or can shrink no more.
func (d *decider) descend(sizes, floors []int, most int) []int {
	floors = slices.Clone(floors)
	for i := range floors {
		floors[i] = min(floors[i], sizes[i])
	}
	allowed := func(next []int) bool { return vector.Sum(next) >= d.Min && vector.Within(floors, next) }
	sizes = d.leap(sizes, floors, -1, func(next []int) bool { return allowed(next) && vector.Sum(next) >= most })
	for vector.Sum(sizes) > most {
		next := d.step(sizes, -1, allowed)
		if next == nil {
			break
		}
		sizes = next
	}
	return sizes
}

// leap takes many steps at once, so that the cost does not grow with the nodes. It goes
// to the last allowed sizes at which all components have had their turn. Powers of two
// are few enough to step through.
func (d *decider) leap(sizes, bounds []int, direction int, allowed func([]int) bool) []int {
	if d.PowersOfTwo {
		return sizes
	}
	// Times the direction, sizes only rise: from that of the first to move, to the last bound.
	first, last := math.MaxInt, math.MinInt
	for i, size := range sizes {
		if size > 0 {
			first, last = min(first, direction*size), max(last, direction*bounds[i])
		}
	}
	if last <= first {
		return sizes
	}
	after := func(turns int) []int {
		next := slices.Clone(sizes)
		for i, size := range sizes {
			switch {
			case size == 0:
			case d.InStep:
				next[i] += direction * turns
			default:
				next[i] = direction * max(direction*size, min(first+turns, direction*bounds[i]))
			}
		}
		return next
	}
	return after(sort.Search(last-first, func(turns int) bool { return !allowed(after(turns + 1)) }))
}

// step returns the next sizes up (direction 1) or down (-1) that are allowed, or
// nil. In step all components move; else the smallest grows or the largest shrinks.
func (d *decider) step(sizes []int, direction int, allowed func([]int) bool) (best []int) {
	moved := 0
	for i, size := range sizes {
		if size == 0 || best != nil && direction*size >= direction*moved {
			continue
		}
		next, by := slices.Clone(sizes), d.neighbour(size, direction)-size
		for other := range next {
			if other == i || d.InStep && next[other] > 0 {
				next[other] += by
			}
		}
		if allowed(next) && !slices.ContainsFunc(next, func(n int) bool { return n != d.floor(n) }) {
			best, moved = next, size
		}
	}
	return best
}

// neighbour returns the next size that a component can use.
func (d *decider) neighbour(size, direction int) int {
	switch {
	case !d.PowersOfTwo:
		return size + direction
	case direction > 0:
		return 2 * size
	}
	return size / 2
}

// floor returns how many of n nodes a component can use.
func (d *decider) floor(n int) int {
	if d.PowersOfTwo && n > 0 {
		return 1 << (bits.Len(uint(n)) - 1)
	}
	return n
}
