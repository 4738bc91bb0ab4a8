package koala

import (
	"cmp"
	"fmt"

	"github.com/gridstage/gridstage/actors/policy"
)

// shares says by how much each part is to change.
type shares map[*part]int

// A direction is that of a change in size.
type direction bool

const (
	up   direction = true
	down direction = false
)

// room returns by how much a job can change in that direction.
func (way direction) room(j policy.ResizeJob) int {
	if way == up {
		return j.Max - j.Size
	}
	return j.Size - j.Min
}

// divide has the resize policy divide a change of one site's nodes among some
// jobs, and adds its answer to all.
func (d *decision) divide(all shares, s *site, nodes int, way direction, jobs []*job) {
	if nodes <= 0 {
		return
	}
	var parts []*part
	view := policy.ResizeView{Now: d.ctx.Now(), Site: s.Name, Nodes: nodes}
	for _, j := range jobs {
		for _, p := range j.parts {
			if p.site != s {
				continue
			}
			job := policy.ResizeJob{ID: j.ID, Size: p.target, Min: p.target - j.slack(p), Max: p.target + j.growth(p)}
			if way.room(job) > 0 {
				parts, view.Jobs = append(parts, p), append(view.Jobs, job)
			}
		}
	}
	if parts == nil {
		return
	}
	change := d.resize.Shrink
	if way == up {
		change = d.resize.Grow
	}
	by := change(&view).By
	if err := checkChanges(&view, by, way); err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("resize policy %q, on %s: %w", d.config.Resize, s.Name, err))
		return
	}
	for i, p := range parts {
		all[p] = by[i]
	}
}

func checkChanges(view *policy.ResizeView, by []int, way direction) error {
	if len(by) != len(view.Jobs) {
		return fmt.Errorf("it gave %d changes for %d jobs", len(by), len(view.Jobs))
	}
	sum := 0
	for i, j := range view.Jobs {
		sum += by[i]
		if by[i] < 0 || by[i] > way.room(j) {
			return fmt.Errorf("it changed job %s by %d nodes, and that can change by 0 to %d", j.ID, by[i], way.room(j))
		}
	}
	if sum > view.Nodes || way == down && sum < view.Nodes {
		return fmt.Errorf("it moved %d nodes of %d", sum, view.Nodes)
	}
	return nil
}
