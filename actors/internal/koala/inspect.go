package koala

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Inspect implements actors.Inspector.
func (k *koala) Inspect() any {
	var state struct {
		Sites  []string `json:"sites"`
		Placed []string `json:"placed"`
		Queue  []string `json:"queue"`
	}
	for _, s := range k.sites {
		state.Sites = append(state.Sites, fmt.Sprintf("%s: %d nodes available, %d given out", s.Name, s.available, s.booked))
	}
	for _, j := range slices.SortedFunc(maps.Values(k.jobs), byAge{}.compare) {
		if j.parts == nil {
			continue
		}
		var parts []string
		for _, p := range j.parts {
			parts = append(parts, fmt.Sprintf("%s:%d", p.site.Name, p.size))
		}
		doing := "runs"
		if j.busy {
			doing = "is resized"
		} else if !j.running {
			doing = "is launched"
		}
		state.Placed = append(state.Placed, fmt.Sprintf("%s %s on %s by %s", j.ID, doing, strings.Join(parts, ","), j.runner))
	}
	for _, j := range k.queue.jobs {
		state.Queue = append(state.Queue, fmt.Sprintf("%s needs %d nodes, at priority %d: %s", j.ID, j.least, j.request.Priority, j.waitsFor))
	}
	return state
}
