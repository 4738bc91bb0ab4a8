package session

import (
	"fmt"
	"iter"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// pageSize shows in the trace, so it cannot depend on anything.
const pageSize = 512

// A loader is the port through which workloads enter the grid. It answers each
// source with the next page of its jobs.
type loader struct {
	cancels func(protocol.JobID) []protocol.Time
	feeds   map[protocol.Address]pulledFeed
}

type pulledFeed struct {
	next func() (protocol.Job, error, bool)
	stop func()
}

func newLoader(plan *compile.Plan) *loader {
	l := &loader{cancels: plan.Cancels, feeds: map[protocol.Address]pulledFeed{}}
	for _, feed := range plan.Feeds {
		next, stop := iter.Pull2(feed.Jobs)
		l.feeds[protocol.SourceAddress(feed.Name)] = pulledFeed{next, stop}
	}
	return l
}

// Receive implements actors.Actor.
func (l *loader) Receive(ctx actors.Context, from protocol.Address, _ protocol.Message) error {
	feed, ok := l.feeds[from]
	if !ok {
		return fmt.Errorf("%s has no workload", from)
	}
	page := &protocol.Page{Jobs: make([]protocol.Job, 0, pageSize)}
	for len(page.Jobs) < pageSize {
		job, err, more := feed.next()
		if err != nil {
			return err
		}
		if !more {
			page.Last = true
			break
		}
		page.Jobs = append(page.Jobs, job)
		for _, at := range l.cancels(job.ID) {
			page.Cancels = append(page.Cancels, protocol.PlannedCancel{At: at, To: job.To, Job: job.ID})
		}
	}
	ctx.Send(from, page)
	return nil
}

// close releases the files.
func (l *loader) close() {
	for _, feed := range l.feeds {
		feed.stop()
	}
}
