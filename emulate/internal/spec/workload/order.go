package workload

import (
	"cmp"
	"container/heap"

	"github.com/gridstage/gridstage/protocol"
)

// stretch is the number of consecutive jobs that share one time in Log.floors.
const stretch = 1024

// A sorter puts the jobs of a log in order as they are read. It holds a job only
// while an earlier one is still to come, so a log that is nearly in order, as
// sacct's are, needs little memory.
type sorter struct {
	// floors has the earliest submit time from each stretch to the end of the log.
	floors []protocol.Time
	added  int
	held   queue[*numbered]
}

type numbered struct {
	Entry
	number int
}

func (a *numbered) Compare(b *numbered) int {
	return cmp.Or(cmp.Compare(a.Job.Submit, b.Job.Submit), cmp.Compare(a.Line, b.Line), cmp.Compare(a.number, b.number))
}

// add takes the next job, and passes on those that no later one can precede.
func (s *sorter) add(e *Entry, take sink) error {
	heap.Push(&s.held, &numbered{*e, s.added})
	s.added++
	next := s.added / stretch
	if next < len(s.floors) {
		return s.release(s.floors[next], take)
	}
	return nil
}

func (s *sorter) release(until protocol.Time, take sink) (err error) {
	for err == nil && len(s.held) > 0 && s.held[0].Job.Submit <= until {
		err = take(&heap.Pop(&s.held).(*numbered).Entry)
	}
	return err
}

// A queue is a heap whose first element is the least.
type queue[T interface{ Compare(T) int }] []T

func (q queue[T]) Len() int           { return len(q) }
func (q queue[T]) Less(i, j int) bool { return q[i].Compare(q[j]) < 0 }
func (q queue[T]) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue[T]) Push(x any)        { *q = append(*q, x.(T)) }

func (q *queue[T]) Pop() any {
	last := (*q)[len(*q)-1]
	clear((*q)[len(*q)-1:])
	*q = (*q)[:len(*q)-1]
	return last
}
