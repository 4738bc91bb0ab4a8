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
	var coming changes
	advance := func(until protocol.Time) {
		for len(coming) > 0 && coming[0].at < until {
			c := heap.Pop(&coming).(change)
			held[c.partition] += c.nodes
			peaks[c.partition] = max(peaks[c.partition], held[c.partition])
		}
	}
	for e, err := range l.All() {
		if err != nil {
			return nil, err
		}
		advance(e.Job.Submit)
		start := e.Job.Submit.Add(e.wait)
		end := start.Add(max(e.Job.Runtime, protocol.Microsecond))
		hold := func(partition string) {
			heap.Push(&coming, change{start, e.Job.Nodes, partition})
			heap.Push(&coming, change{end, -e.Job.Nodes, partition})
		}
		if hold(""); e.partition != "" {
			hold(e.partition)
		}
	}
	advance(protocol.Never)
	return peaks, nil
}

type change struct {
	at        protocol.Time
	nodes     int
	partition string
}

// changes is a heap. At one instant, nodes are given back before they are taken.
type changes []change

func (c changes) Len() int      { return len(c) }
func (c changes) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *changes) Push(x any)   { *c = append(*c, x.(change)) }

func (c changes) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(c[i].at, c[j].at), cmp.Compare(c[i].nodes, c[j].nodes)) < 0
}

func (c *changes) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
