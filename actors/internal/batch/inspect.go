package batch

import (
	"fmt"

	"github.com/gridstage/gridstage/actors"
)

// Inspect implements actors.Inspector.
func (b *batch) Inspect() any {
	state := struct {
		Policy   string   `json:"policy"`
		Free     string   `json:"free"`
		Down     string   `json:"down,omitempty"`
		Running  []string `json:"running"`
		Queue    []string `json:"queue"`
		Backlog  int      `json:"backlog,omitempty"`
		Reserved []string `json:"reserved,omitempty"`
		Plan     any      `json:"plan,omitempty"`
	}{Policy: b.config.Policy, Free: b.view.Free.String(), Down: b.down.String(), Running: []string{}, Queue: []string{}}
	state.Backlog = len(b.jobs) - len(b.view.Queue) - b.runningJobs()
	for _, j := range b.view.Running {
		state.Running = append(state.Running, fmt.Sprintf("%s on nodes %v until %v", j.ID, j.Held, j.End))
	}
	for _, j := range b.view.Queue {
		state.Queue = append(state.Queue, fmt.Sprintf("%s needs %d node(s) for %v", j.ID, j.Nodes, j.Estimate))
	}
	for _, c := range b.reservations {
		state.Reserved = append(state.Reserved, fmt.Sprintf("%s has %d nodes from %v to %v", c.Job, c.Nodes, c.From, c.Until))
	}
	if p, ok := b.policy.(actors.Inspector); ok {
		state.Plan = p.Inspect()
	}
	return state
}

// runningJobs counts the site's own, without the nodes that grid jobs have claimed.
func (b *batch) runningJobs() (n int) {
	for _, j := range b.view.Running {
		if b.jobs[j.ID] != nil {
			n++
		}
	}
	return n
}
