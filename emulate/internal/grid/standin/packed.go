package standin

import (
	"errors"

	"github.com/gridstage/gridstage/protocol"
)

// Packed is how the jobs of a Listing travel if they have no Detail. A long queue has few
// kinds of job, so this takes a fifth of the bytes, and of the time to list it.
type Packed struct {
	// Kinds are jobs without what the other fields hold.
	Kinds []Job `msgpack:"kinds"`
	// These have an element for each job. Kind is an index into Kinds.
	Kind     []int               `msgpack:"kind"`
	ID       []ID                `msgpack:"id"`
	Task     []int               `msgpack:"task"`
	Name     []string            `msgpack:"name"`
	Priority []int64             `msgpack:"priority"`
	Limit    []protocol.Duration `msgpack:"limit"`
	Submit   []Date              `msgpack:"submit"`
	Eligible []Date              `msgpack:"eligible"`
}

// Pack moves l's Jobs into its Packed.
func (l *Listing) Pack() {
	n := len(l.Jobs)
	p := &Packed{
		Kind: make([]int, n), ID: make([]ID, n), Task: make([]int, n), Name: make([]string, n),
		Priority: make([]int64, n), Limit: make([]protocol.Duration, n), Submit: make([]Date, n), Eligible: make([]Date, n),
	}
	kinds := map[Job]int{}
	for i, j := range l.Jobs {
		p.swap(i, &j)
		kind, known := kinds[j]
		if !known {
			kind = len(p.Kinds)
			kinds[j] = kind
			p.Kinds = append(p.Kinds, j)
		}
		p.Kind[i] = kind
	}
	l.Jobs, l.Packed = nil, p
}

var errBadlyPacked = errors.New("the grid's list of jobs is malformed")

// Unpack undoes Pack, if that was done.
func (l *Listing) Unpack() error {
	p := l.Packed
	if p == nil {
		return nil
	}
	if min(len(p.ID), len(p.Task), len(p.Name), len(p.Priority), len(p.Limit), len(p.Submit), len(p.Eligible)) < len(p.Kind) {
		return errBadlyPacked
	}
	l.Jobs, l.Packed = make([]Job, len(p.Kind)), nil
	for i, kind := range p.Kind {
		if kind < 0 || kind >= len(p.Kinds) {
			return errBadlyPacked
		}
		l.Jobs[i] = p.Kinds[kind]
		p.swap(i, &l.Jobs[i])
	}
	return nil
}

// swap exchanges the fields of a job with the elements at an index. One side has only zeros.
func (p *Packed) swap(i int, j *Job) {
	p.ID[i], j.ID = j.ID, p.ID[i]
	p.Task[i], j.Task = j.Task, p.Task[i]
	p.Name[i], j.Name = j.Name, p.Name[i]
	p.Priority[i], j.Priority = j.Priority, p.Priority[i]
	p.Limit[i], j.Limit = j.Limit, p.Limit[i]
	p.Submit[i], j.Submit = j.Submit, p.Submit[i]
	p.Eligible[i], j.Eligible = j.Eligible, p.Eligible[i]
}
