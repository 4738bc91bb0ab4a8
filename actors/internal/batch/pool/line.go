package pool

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A line is what one node has free over time. Its steps ascend, neighbours differ,
// and the last one lasts for ever. It is never empty.
type line []step

type step struct {
	at   protocol.Time
	free protocol.Resources
}

// index returns the step that holds at a time.
func (l line) index(at protocol.Time) int {
	if len(l) == 1 || at < l[1].at { // most often it is now
		return 0
	}
	low, high := 2, len(l)
	for low < high {
		mid := (low + high) / 2
		if l[mid].at <= at {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low - 1
}

// since drops the steps that are over at a time.
func (l line) since(now protocol.Time) line { return slices.Delete(l, 0, l.index(now)) }

// least returns what stays free throughout [from, to).
func (l line) least(from, to protocol.Time) protocol.Resources {
	l = l[l.index(from):]
	free := l[0].free
	for i := 1; i < len(l) && l[i].at < to; i++ {
		free = Lesser(free, l[i].free)
	}
	return free
}

// firstGap returns the first step, no later than a time, from which an amount stays free
// for d. It returns the line's length if there is none.
func (l line) firstGap(amount protocol.Resources, d protocol.Duration, latest protocol.Time) int {
	for i := 0; i < len(l) && l[i].at <= latest; i++ {
		if exceeds(&amount, &l[i].free) {
			continue
		}
		first, end := i, l[i].at.Add(d)
		for i++; i < len(l) && l[i].at < end && !exceeds(&amount, &l[i].free); {
			i++
		}
		if i == len(l) || l[i].at >= end {
			return first
		}
	}
	return len(l)
}

func exceeds(amount, free *protocol.Resources) bool {
	return amount.Cores > free.Cores || amount.Memory > free.Memory || amount.GPUs > free.GPUs
}

// Lesser returns the lesser amount of each resource.
func Lesser(a, b protocol.Resources) protocol.Resources {
	return protocol.Resources{Cores: min(a.Cores, b.Cores), Memory: min(a.Memory, b.Memory), GPUs: min(a.GPUs, b.GPUs)}
}

// add frees n times an amount during [from, to).
func (l line) add(from, to protocol.Time, amount protocol.Resources, n int) line {
	l, first := l.split(from)
	last := len(l)
	if to != protocol.Never {
		l, last = l.split(to)
	}
	for i := first; i < last; i++ {
		l[i].free = l[i].free.Plus(amount, n)
	}
	return l.join(last).join(first)
}

// split returns the index of the step that begins at a time, which it may have to make.
func (l line) split(at protocol.Time) (line, int) {
	i := l.index(at)
	if l[i].at == at {
		return l, i
	}
	return slices.Insert(l, i+1, step{at, l[i].free}), i + 1
}

// join removes step i if it changes nothing.
func (l line) join(i int) line {
	if i > 0 && i < len(l) && l[i].free == l[i-1].free {
		return slices.Delete(l, i, i+1)
	}
	return l
}
