package standin

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A Record is what a grid keeps of a job. No command sees one.
type Record struct {
	// Job has no Detail. Its Reason is only that of an end.
	Job Job `msgpack:"job"`
	// Request may be shared, and is replaced in order to change it.
	Request *Request `msgpack:"request"`
	Indexes Indexes  `msgpack:"indexes"`
	// Arrival counts the jobs that the grid has had, for priorities that go by that alone.
	Arrival int64 `msgpack:"arrival"`

	// These are as in a Detail.
	Tasks        int     `msgpack:"tasks"`
	Memory       int64   `msgpack:"memory"`
	MemoryPerCPU int64   `msgpack:"memory_per_cpu"`
	Shares       []Share `msgpack:"shares"`
	Steps        []Step  `msgpack:"steps"`
	Earlier      []Past  `msgpack:"earlier"`
	Backfilled   bool    `msgpack:"backfilled"`

	// Barred is why its cluster cannot run it as it is, though it was accepted.
	Barred *protocol.Reason `msgpack:"barred"`
	// Awaits has the jobs of each of the request's dependencies, until it starts.
	Awaits []IDs `msgpack:"awaits"`
	// Released is when a user last changed what holds it.
	Released Date `msgpack:"released"`
	// Ending is how it is to end, once the actors have said that it has.
	Ending State `msgpack:"ending"`
	// Refused hides a job whose submission was refused after all.
	Refused bool `msgpack:"refused"`
}

// IDs are the first and the last of each run of consecutive ones, so that an array takes little room.
type IDs [][2]ID

// Add appends an id that is above all so far.
func (ids *IDs) Add(id ID) {
	last := len(*ids) - 1
	if last >= 0 && (*ids)[last][1]+1 == id {
		(*ids)[last][1] = id
	} else {
		*ids = append(*ids, [2]ID{id, id})
	}
}

// All yields each.
func (ids IDs) All(yield func(ID) bool) {
	for _, run := range ids {
		for id := run[0]; id <= run[1]; id++ {
			if !yield(id) {
				return
			}
		}
	}
}

// Indexes sums up those of an array.
type Indexes struct {
	Count int `msgpack:"count"`
	Min   int `msgpack:"min"`
	Max   int `msgpack:"max"`
	Step  int `msgpack:"step"`
}

// IndexesOf sums up indexes that ascend.
func IndexesOf(array []int) Indexes {
	if len(array) == 0 {
		return Indexes{}
	}
	x := Indexes{Count: len(array), Min: array[0], Max: array[len(array)-1], Step: 1}
	if len(array) > 1 {
		x.Step = array[1] - array[0]
	}
	for i, index := range array {
		if index != x.Min+i*x.Step {
			x.Step = 1
			break
		}
	}
	return x
}

// Copy returns a record that does not change when r does.
func (r *Record) Copy() *Record {
	c := *r
	c.Steps, c.Earlier = slices.Clone(r.Steps), slices.Clone(r.Earlier)
	return &c
}

// HasScript reports whether a process of the grid's stands for the job while it runs.
func (r *Record) HasScript() bool { return r.Request.Emulated == nil && !r.Request.Interactive }

// Step returns one of the present attempt, or nil.
func (r *Record) Step(number int) *Step {
	i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Number == number })
	if i < 0 {
		return nil
	}
	return &r.Steps[i]
}

// Selects reports whether a job is one that the query asks for, whatever its cluster.
func (q *Query) Selects(j *Job) bool {
	switch {
	case j.ID <= q.After, !j.State.Open() && (q.Open || j.End < q.Since):
		return false
	case len(q.IDs) > 0 && !slices.Contains(q.IDs, j.ID) && (j.Array == 0 || !slices.Contains(q.IDs, j.Array)):
		return false
	}
	return (len(q.Users) == 0 || slices.Contains(q.Users, j.User)) && (len(q.Names) == 0 || slices.Contains(q.Names, j.Name))
}
