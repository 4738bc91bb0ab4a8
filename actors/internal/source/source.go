// Package source submits the jobs of one workload at their times. It does not
// know where they come from: the loader feeds it page by page.
package source

import (
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the source to r.
func Register(r *actors.Registry) {
	r.Messages(&protocol.NextPage{}, &protocol.Page{}, &alarm.Ring{})
	actors.Register(r, func(ctx actors.Context, _ *protocol.SourceConfig) (actors.Actor, error) {
		ctx.Send(protocol.Loader, &protocol.NextPage{})
		return source{}, nil
	})
}

type source struct{}

func (source) Receive(ctx actors.Context, _ protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Page:
		submit(ctx, m)
	case *alarm.Ring:
		ctx.Stop()
	default:
		return actors.Unexpected(msg)
	}
	return nil
}

// submit post-dates a whole page, so that an arrival costs the source no round.
// When the last of them is due it asks for more, or stops.
func submit(ctx actors.Context, page *protocol.Page) {
	last := ctx.Now()
	var viaHolder map[protocol.JobID]bool
	for jobs := page.Jobs; len(jobs) > 0; {
		n := 1
		for n < len(jobs) && jobs[n].Submit == jobs[0].Submit {
			n++
		}
		together := jobs[:n:n]
		last, jobs = jobs[0].Submit, jobs[n:]
		if !anyHeld(together) {
			submitDirectly(ctx, together)
			continue
		}
		// The others of the instant take the same way, so that none overtakes a job
		// whose hold is over already.
		ctx.SendAt(last, protocol.Holder, &protocol.Submit{Jobs: together})
		if viaHolder == nil {
			viaHolder = map[protocol.JobID]bool{}
		}
		for i := range together {
			viaHolder[together[i].ID] = true
		}
	}
	for _, c := range slices.Concat(page.Cancels, withdrawals(page.Jobs)) {
		if viaHolder[c.Job] {
			c.To = protocol.Holder
		}
		ctx.SendAt(c.At, c.To, &protocol.Cancel{Job: c.Job})
	}
	if page.Last {
		ctx.SendAt(last, ctx.Self(), &alarm.Ring{})
	} else {
		ctx.SendAt(last, protocol.Loader, &protocol.NextPage{})
	}
}

func anyHeld(jobs []protocol.Job) bool {
	for i := range jobs {
		if jobs[i].Hold != nil {
			return true
		}
	}
	return false
}

// submitDirectly sends one message for each run of jobs with the same scheduler.
func submitDirectly(ctx actors.Context, jobs []protocol.Job) {
	for len(jobs) > 0 {
		n := 1
		for n < len(jobs) && jobs[n].To == jobs[0].To {
			n++
		}
		ctx.SendAt(jobs[0].Submit, jobs[0].To, &protocol.Submit{Jobs: jobs[:n:n]})
		jobs = jobs[n:]
	}
}

// withdrawals returns the cancellations that a log has recorded.
func withdrawals(jobs []protocol.Job) (cancels []protocol.PlannedCancel) {
	for i := range jobs {
		job := &jobs[i]
		if job.Recorded != nil && job.Recorded.Withdrawn > 0 {
			cancels = append(cancels, protocol.PlannedCancel{At: job.Submit.Add(job.Recorded.Withdrawn), To: job.To, Job: job.ID})
		}
	}
	return cancels
}
