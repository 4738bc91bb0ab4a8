package koala

import (
	"cmp"
	"fmt"

	"github.com/gridstage/gridstage/actors/policy"
)

// shares says by how much each part is to change.
type shares map[*part]int

// divide has the resize policy divide a change of one site's nodes among some
// jobs, and adds its answer to all. Direction is 1 to grow and -1 to shrink, and
// room bounds the change of a part.
func (d *decision) divide(all shares, s *site, nodes, direction int, jobs []*job, room func(*job, *part) int) {
	var parts []*part
	var view []policy.ResizeJob
	for _, j := range jobs {
		for _, p := range j.parts {
			if p.site == s && room(j, p) > 0 {
				bound := p.target + direction*room(j, p)
				parts = append(parts, p)
				view = append(view, policy.ResizeJob{ID: j.ID, Size: p.target, Min: min(p.target, bound), Max: max(p.target, bound)})
			}
		}
	}
	if parts == nil || nodes <= 0 {
		return
	}
	change := d.resize.Grow
	if direction < 0 {
		change = d.resize.Shrink
	}
	changes := change(view, nodes)
	if err := checkChanges(view, changes, nodes, direction); err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("resize policy %q, on %s: %w", d.config.Resize, s.Name, err))
		return
	}
	for i, p := range parts {
		all[p] = changes[i]
	}
}

func checkChanges(jobs []policy.ResizeJob, changes []int, nodes, direction int) error {
	if len(changes) != len(jobs) {
		return fmt.Errorf("it gave %d changes for %d jobs", len(changes), len(jobs))
	}
	sum := 0
	for i, j := range jobs {
		if sum += changes[i]; changes[i] < 0 || changes[i] > j.Max-j.Min {
			return fmt.Errorf("it changed job %s by %d nodes, and that can change by 0 to %d", j.ID, changes[i], j.Max-j.Min)
		}
	}
	if sum > nodes || direction < 0 && sum < nodes {
		return fmt.Errorf("it moved %d nodes of %d", sum, nodes)
	}
	return nil
}
