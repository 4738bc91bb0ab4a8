package koala

import (
	"fmt"

	"github.com/gridstage/gridstage/protocol"
)

// answerAsks grants or denies the applications' requests to grow. One for which
// other jobs are being shrunk stays open.
func (d *decision) answerAsks() {
	for _, j := range d.malleable {
		if j.asked != nil && j.adaptable() && !j.shrinking() {
			d.answerAsk(j)
		}
	}
}

func (d *decision) answerAsk(j *job) {
	var n need
	total, _ := j.total()
	wanted := make([]int, len(j.parts))
	for i, p := range j.parts {
		more := min(j.asked[i]-p.target, j.growth(p), j.request.Malleable.Max-total)
		if more > 0 {
			wanted[i], n, total = more, n.plus(p.site, more), total+more
		}
	}
	if len(n) == 0 {
		d.deny(j, "it had all that it may have of what it asked for")
		return
	}
	if n.within(idle) {
		for i, p := range j.parts {
			p.give(wanted[i])
		}
		j.why = "it asked for them"
		return
	}
	d.countSpare(j)
	if n.within(reachable) {
		d.makeRoom(n, j, fmt.Sprintf("job %s asked to grow", j.ID))
	} else {
		d.deny(j, "too few nodes were idle")
	}
}

func (d *decision) deny(j *job, why string) {
	j.asked = nil
	d.ctx.Send(j.runner, &protocol.Deny{Job: j.ID, Why: why})
}
