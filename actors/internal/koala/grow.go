package koala

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// handOut offers the idle nodes to the malleable jobs.
//
// The policy divides each site by itself, so a job may get a share that it cannot
// take. The newest such job then takes what it can and steps aside, and the rest
// is divided again.
func (d *decision) handOut() {
	var jobs []*job
	for _, j := range d.placed {
		if j.request.Malleable != nil && (j.runner == "" || j.adaptable() && j.asked == nil && !j.shrinking()) {
			jobs = append(jobs, j)
		}
	}
	for len(jobs) > 0 {
		offered := shares{}
		for _, s := range d.sites {
			d.divide(offered, s, s.idle, up, jobs)
		}
		misfit := lastMisfit(jobs, offered)
		if misfit == nil {
			for _, j := range jobs {
				j.take(offered)
			}
			return
		}
		misfit.take(offered)
		jobs = remove(jobs, misfit)
	}
}

// lastMisfit trims the shares of the newest job that cannot take them as they are,
// and returns that job, or nil.
func lastMisfit(jobs []*job, offered shares) *job {
	for _, j := range slices.Backward(jobs) {
		usable, misfit := j.usable(offered), false
		for i, p := range j.parts {
			misfit = misfit || offered[p] != usable[i]
			offered[p] = usable[i]
		}
		if misfit {
			return j
		}
	}
	return nil
}

// usable returns what a job can take of its shares: no more than its max, the
// same for all parts if they are in step, and nothing that it has declined before.
func (j *job) usable(offered shares) []int {
	total, _ := j.total()
	left, least := j.request.Malleable.Max-total, j.request.Malleable.Max
	usable := j.each(func(p *part) int {
		n := min(offered[p], left)
		left -= n
		if p.target > 0 {
			least = min(least, n)
		}
		return n
	})
	news := false
	for i, p := range j.parts {
		if j.request.Malleable.InStep {
			usable[i] = min(usable[i], least)
		}
		news = news || usable[i] > 0 && p.target+usable[i] > p.declined
	}
	if !news {
		clear(usable)
	}
	return usable
}

func (j *job) take(offered shares) {
	for _, p := range j.parts {
		p.give(offered[p])
		if offered[p] > 0 && j.runner != "" {
			j.why = "nodes were idle"
		}
	}
}

// answerAsks grants or denies the applications' requests to grow. One for which
// other jobs are being shrunk stays open.
func (d *decision) answerAsks() {
	for _, j := range d.placed {
		if j.asked == nil || !j.adaptable() || j.shrinking() {
			continue
		}
		wanted, n := shares{}, need{}
		total, _ := j.total()
		for i, p := range j.parts {
			more := min(j.asked[i]-p.target, j.growth(p), j.request.Malleable.Max-total)
			if more > 0 {
				wanted[p], n, total = more, n.plus(p.site, more), total+more
			}
		}
		d.countSpare(j)
		switch {
		case len(n) == 0:
			d.deny(j, "it had all that it may have of what it asked for")
		case n.within(idle):
			j.take(wanted)
			j.why = "it asked for them"
		case n.within(reachable):
			d.makeRoom(n, j, fmt.Sprintf("job %s asked to grow", j.ID))
		default:
			d.deny(j, "too few nodes were idle")
		}
	}
	d.countSpare(nil)
}

func (d *decision) deny(j *job, why string) {
	j.asked = nil
	d.ctx.Send(j.runner, &protocol.Deny{Job: j.ID, Why: why})
}
