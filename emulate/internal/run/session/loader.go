package session

import (
	"fmt"
	"iter"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// A page is made of sheets of jobs. These sizes show in the trace.
const (
	sheetSize = 512
	// sheetsAtOnce is what the sources of several sites have together. The end of a page
	// is a horizon for every site, and short windows leave cores idle.
	sheetsAtOnce = 4
)

// A loader is the port through which workloads enter the grid. It answers each
// source with the next page of its jobs.
type loader struct {
	feeds map[protocol.Address]pulledFeed
}

type pulledFeed struct {
	next func() (*protocol.Page, error, bool)
	stop func()
}

func newLoader(plan *compile.Plan) *loader {
	l := &loader{feeds: map[protocol.Address]pulledFeed{}}
	for _, feed := range plan.Feeds {
		sheets := max(1, min(len(plan.Sites), sheetsAtOnce/len(plan.Feeds)))
		next, stop := iter.Pull2(pages(feed, sheets*sheetSize, plan.Cancels))
		l.feeds[protocol.SourceAddress(feed.Name)] = pulledFeed{next, stop}
	}
	return l
}

// pages yields a feed in pages of up to size jobs.
//
// If a page ends within an instant, the rest of that instant comes after the jobs of
// other sources. So a sheet that ends there always ends its page, and the size cannot
// change a schedule.
func pages(feed scenario.Feed, size int, cancels func(protocol.JobID) []protocol.Time) iter.Seq2[*protocol.Page, error] {
	return func(yield func(*protocol.Page, error) bool) {
		page := &protocol.Page{Jobs: make([]protocol.Job, 0, min(size, feed.Count))}
		for job, err := range feed.Jobs {
			if err != nil {
				yield(nil, err)
				return
			}
			n := len(page.Jobs)
			if n == size || n > 0 && n%sheetSize == 0 && job.Submit == page.Jobs[n-1].Submit {
				if !yield(page, nil) {
					return
				}
				page = &protocol.Page{Jobs: make([]protocol.Job, 0, size)}
			}
			page.Jobs = append(page.Jobs, job)
			for _, at := range cancels(job.ID) {
				page.Cancels = append(page.Cancels, protocol.PlannedCancel{At: at, To: job.To, Job: job.ID})
			}
		}
		page.Last = true
		yield(page, nil)
	}
}

// Receive implements actors.Actor.
func (l *loader) Receive(ctx actors.Context, from protocol.Address, _ protocol.Message) error {
	feed, ok := l.feeds[from]
	if !ok {
		return fmt.Errorf("%s has no workload", from)
	}
	page, err, more := feed.next()
	if err != nil {
		return err
	}
	if !more {
		page = &protocol.Page{Last: true}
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
