// Package timeline counts a site's free nodes over the time to come. It does
// not know which nodes are which.
package timeline

import (
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Profile is a step function. Its steps ascend in time, neighbours differ in
// their count, and the last one lasts for ever. It is never empty.
//
// Its searches scan it from the front. For thousands of steps there is Paged.
type Profile []protocol.Step

// New returns a profile with a constant count from now on.
func New(now protocol.Time, free int) Profile {
	return Profile{{At: now, Free: free}}
}

// Unplanned returns a site's free nodes if no more queued jobs start. It reuses
// the memory of free.
func Unplanned(v *policy.BatchView, free Profile) Profile {
	free = append(free[:0], protocol.Step{At: v.Now, Free: v.Free.Len()})
	for _, job := range v.Running {
		free.Rise(job.End, job.Nodes)
	}
	for _, r := range v.Reserved {
		free.Take(r.Start, r.End, r.Nodes)
	}
	return free
}

// Rise frees more nodes from at on, which must not lie before the last step.
// It is the quick way to build a profile from running jobs in order of their end.
func (p *Profile) Rise(at protocol.Time, nodes int) {
	last := &(*p)[len(*p)-1]
	switch {
	case at == protocol.Never || nodes == 0:
	case at <= last.At:
		last.Free += nodes
	default:
		*p = append(*p, protocol.Step{At: at, Free: last.Free + nodes})
	}
}

// Advance forgets the time before now.
func (p *Profile) Advance(now protocol.Time) {
	s := *p
	for len(s) > 1 && s[1].At <= now {
		s = s[1:]
	}
	s[0].At = now
	*p = s
}

// Fits reports whether that many nodes are free for d from the profile's start.
func (p Profile) Fits(nodes int, d protocol.Duration) bool {
	end := p[0].At.Add(d)
	for _, s := range p {
		if s.At >= end {
			break
		}
		if s.Free < nodes {
			return false
		}
	}
	return true
}

// Earliest returns the first time from which that many nodes are free for d, or
// Never.
func (p Profile) Earliest(nodes int, d protocol.Duration) protocol.Time {
	return p.Earlier(nodes, d, protocol.Never)
}

// Earlier is Earliest for a job that has already taken its nodes from the time
// held on. Those count as its own, so the result is never later than held.
func (p Profile) Earlier(nodes int, d protocol.Duration, held protocol.Time) protocol.Time {
	for i := 0; i < len(p) && p[i].At < held; i++ {
		if p[i].Free < nodes {
			continue
		}
		start := p[i].At
		end := min(start.Add(d), held)
		for i < len(p) && p[i].At < end && p[i].Free >= nodes {
			i++
		}
		if i == len(p) || p[i].At >= end {
			return start
		}
	}
	return held
}

// Take marks nodes as busy during [from, to).
func (p *Profile) Take(from, to protocol.Time, nodes int) { p.Give(from, to, -nodes) }

// Give marks nodes as free during [from, to).
func (p *Profile) Give(from, to protocol.Time, nodes int) {
	from = max(from, (*p)[0].At)
	if from < to {
		p.change(p.index(from), from, to, nodes)
	}
}

// change is Give, with the index of the step that holds at from. It returns that index
// as it is afterwards.
func (p *Profile) change(first int, from, to protocol.Time, nodes int) int {
	s := *p
	if s[first].At < from {
		first++
		s = s.insert(first, protocol.Step{At: from, Free: s[first-1].Free})
	}
	last := first
	for ; last < len(s) && s[last].At < to; last++ {
		s[last].Free += nodes
	}
	if to != protocol.Never && (last == len(s) || s[last].At > to) {
		s = s.insert(last, protocol.Step{At: to, Free: s[last-1].Free - nodes})
	}
	*p = s
	p.join(last)
	if p.join(first) {
		return first - 1
	}
	return first
}

// index returns the step that holds at a time.
func (p Profile) index(t protocol.Time) int {
	i := 0
	for n := len(p); n > 1; n -= n / 2 {
		i += n / 2 & notAbove(p[i+n/2].At, t)
	}
	return i
}

// notAbove returns all ones if a is not above b, and else zero. It keeps a search by
// halves free of branches, which the processor would guess wrong half the time.
func notAbove[T ~int | ~int64](a, b T) int { return int(^int64(b-a) >> 63) }

func (p Profile) insert(i int, step protocol.Step) Profile {
	p = append(p, step)
	copy(p[i+1:], p[i:])
	p[i] = step
	return p
}

// join removes step i if it changes nothing, and reports whether it has.
func (p *Profile) join(i int) bool {
	s := *p
	if i == 0 || i == len(s) || s[i].Free != s[i-1].Free {
		return false
	}
	copy(s[i:], s[i+1:])
	*p = s[:len(s)-1]
	return true
}
