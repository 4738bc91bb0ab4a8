package slurm

import "fmt"

// Inspect implements actors.Inspector. The queue is in the order of the last pass, with
// later arrivals at its end.
func (s *scheduler) Inspect() any {
	state := struct {
		NextPass     string   `json:"next_main_pass"`
		NextBackfill string   `json:"next_backfill_pass"`
		Queue        []string `json:"queue"`
		Shares       any      `json:"shares,omitempty"`
	}{NextPass: min(s.timers.quick, s.timers.full).String(), NextBackfill: s.timers.backfill.String(), Queue: []string{}}
	for _, e := range s.queue.entries {
		line := string(e.ID)
		if score := s.queue.score(e); score != nil {
			line += fmt.Sprintf(" has priority %v", score)
		}
		state.Queue = append(state.Queue, line)
	}
	if s.queue.multifactor != nil {
		state.Shares = s.queue.multifactor.Inspect()
	}
	return state
}
