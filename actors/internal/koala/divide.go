package koala

import (
	"cmp"
	"fmt"

	"github.com/gridstage/gridstage/actors/policy"
)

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

// A division is a change of one site's nodes, and the parts that can share it.
type division struct {
	view policy.ResizeView
	// parts are those of the view's Jobs.
	parts []*part
}

// newDivision prepares a change among the jobs of a site that are eligible. It reuses the
// memory of the site's last division.
func (d *decision) newDivision(s *site, nodes int, way direction, eligible func(*job) bool) *division {
	div := &s.division
	div.view = policy.ResizeView{Now: d.ctx.Now(), Site: s.Name, Nodes: nodes, Jobs: div.view.Jobs[:0]}
	div.parts = div.parts[:0]
	if nodes <= 0 {
		return div
	}
	for _, j := range s.malleable {
		if !eligible(j) {
			continue
		}
		for _, p := range j.parts {
			if p.site != s {
				continue
			}
			job := policy.ResizeJob{ID: j.ID, Size: p.target, Min: p.target - j.slack(p), Max: p.target + j.growth(p)}
			if way.room(job) > 0 {
				p.index = len(div.parts)
				div.parts, div.view.Jobs = append(div.parts, p), append(div.view.Jobs, job)
			}
		}
	}
	return div
}

// divide has the resize policy set the share of each part of a division.
func (d *decision) divide(div *division, way direction) {
	if len(div.parts) == 0 {
		return
	}
	change := d.resize.Shrink
	if way == up {
		change = d.resize.Grow
	}
	by := change(&div.view).By
	if err := checkChanges(&div.view, by, way); err != nil {
		d.err = cmp.Or(d.err, fmt.Errorf("resize policy %q, on %s: %w", d.config.Resize, div.view.Site, err))
		return
	}
	for i, p := range div.parts {
		p.share = by[i]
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
