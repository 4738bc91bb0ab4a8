package workload

import (
	"cmp"
	"container/heap"

	"github.com/gridstage/gridstage/protocol"
)

// Peaks returns the most nodes that the jobs held at once where the log was
// taken, by partition, and under "" for the whole machine. It is the least that
// the machine can have had. A job with no start time starts when it is submitted.
func (l *Log) Peaks() (map[string]int, error) {
	held, peaks := map[string]int{}, map[string]int{}
	// No job starts before it is submitted, so only the changes still to come are kept.
	var coming queue[change]
	advance := func(until protocol.Time) {
		for len(coming) > 0 && coming[0].at < until {
			c := heap.Pop(&coming).(change)
			held[c.partition] += c.nodes
			peaks[c.partition] = max(peaks[c.partition], held[c.partition])
		}
	}
	err := l.sorted(func(e *Entry) error {
		advance(e.Job.Submit)
		start := e.Job.Submit.Add(e.wait)
		end := start.Add(max(e.Job.Runtime, protocol.Microsecond))
		if e.suspended {
			// The log does not say when the job ran, except at its start.
			end = start.Add(protocol.Microsecond)
		}
		hold := func(partition string) {
			heap.Push(&coming, change{start, e.Job.Nodes, partition})
			heap.Push(&coming, change{end, -e.Job.Nodes, partition})
		}
		hold("")
		if e.site != "" {
			hold(e.site)
		}
		return nil
	})
	advance(protocol.Never)
	return peaks, err
}

type change struct {
	at        protocol.Time
	nodes     int
	partition string
}

// Compare has nodes given back before they are taken at the same instant.
func (a change) Compare(b change) int {
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.nodes, b.nodes))
}
