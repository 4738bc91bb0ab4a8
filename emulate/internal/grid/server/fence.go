package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// A meeting is what the ranks of one attempt of an MPI program have said at its fences.
// It is not stored: after a restart their workers say it again.
type meeting struct {
	attempt int
	// fences counts those that each rank has reached.
	fences  []int
	values  map[string]string
	size    int
	arrived signal
}

// fence takes a rank's values, and answers with everybody's when all have come as far.
func (g *grid) fence(ctx context.Context, caller api.Grant, a *api.Arrival) (*api.FenceState, error) {
	ctx, cancel := context.WithTimeout(ctx, api.Heartbeat)
	defer cancel()
	g.mu.Lock()
	defer g.mu.Unlock()
	j := g.runningAttempt(a.Part.Job, a.Part.Attempt)
	if j == nil || a.Part.Rank < 0 || a.Part.Rank >= len(j.Parts) || !isWorkerOf(caller, j.Parts[a.Part.Rank].Worker) {
		return nil, errors.New("the rank does not run on a worker with this token")
	}
	m := g.meetingOf(j)
	if err := m.hear(a); err != nil {
		return nil, err
	}
	for rank, part := range j.Parts {
		if part.Result != nil && m.fences[rank] < a.Fences {
			return nil, fmt.Errorf("rank %d has ended, and the others wait for it", rank)
		}
	}
	for slices.Min(m.fences) < a.Fences {
		if !g.await(ctx, &m.arrived) {
			return &api.FenceState{}, nil
		}
	}
	return &api.FenceState{Open: true, Values: maps.Clone(m.values)}, nil
}

func isWorkerOf(caller api.Grant, worker string) bool {
	return strings.HasPrefix(worker, workerID(caller, ""))
}

// runningAttempt returns the record of a job if this attempt of it runs, and else nil.
func (g *grid) runningAttempt(id api.ID, attempt int) *api.Job {
	if j := g.state.Job(id); j != nil && j.State == api.Running && j.Attempt == attempt {
		return j
	}
	return nil
}

// meetingOf returns the meeting of a running job. A new one sweeps out those that are over.
func (g *grid) meetingOf(j *api.Job) *meeting {
	if m := g.meetings[j.ID]; m != nil && m.attempt == j.Attempt {
		return m
	}
	current := map[api.ID]*meeting{}
	for id, m := range g.meetings {
		if g.runningAttempt(id, m.attempt) != nil {
			current[id] = m
		}
	}
	current[j.ID] = &meeting{attempt: j.Attempt, fences: make([]int, len(j.Parts)), values: map[string]string{}}
	g.meetings = current
	return current[j.ID]
}

func (m *meeting) hear(a *api.Arrival) error {
	if a.Fences <= m.fences[a.Part.Rank] {
		return nil
	}
	for key, value := range a.Values {
		size := m.size + len(key) + len(value)
		if old, known := m.values[key]; known {
			size -= len(key) + len(old)
		}
		if size > api.MaxFenceValues {
			return fmt.Errorf("the ranks publish more than %d bytes", api.MaxFenceValues)
		}
		m.values[key], m.size = value, size
	}
	m.fences[a.Part.Rank] = a.Fences
	m.arrived.raise()
	return nil
}
