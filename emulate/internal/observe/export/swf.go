package export

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// swf writes the Standard Workload Format, with a partition for each site. Rows
// go in the order of submission, so it holds a job until all before it have ended.
type swf struct {
	out   *bufio.Writer
	sites []string
	nodes int

	jobs *jobstate.Tracker
	// unwritten holds the jobs that have no row yet, and outcomes the ends of some.
	unwritten []*jobstate.Job
	outcomes  map[*jobstate.Job]*protocol.Outcome
	rows      int
}

// unknown is the format's value for a field that has none.
const unknown = -1

func newSWF(out *bufio.Writer, _ show.Registry) encoder {
	s := &swf{out: out, outcomes: map[*jobstate.Job]*protocol.Outcome{}}
	s.jobs = jobstate.New(jobstate.Config{OnEvent: s.onEvent})
	return s
}

var batchKind = (*protocol.BatchConfig)(nil).Kind()

func (s *swf) add(e *protocol.Envelope) error {
	if e.Kind != batchKind || !e.Spawn { // a fork sends a site its settings again
		return s.jobs.Apply(e)
	}
	m, err := protocol.Open[protocol.BatchConfig](e)
	if err != nil {
		return err
	}
	s.sites = append(s.sites, m.Site)
	s.nodes += m.Nodes.Len()
	return nil
}

func (s *swf) onEvent(e *jobstate.Event) error {
	switch e.Kind {
	case jobstate.Submitted:
		s.unwritten = append(s.unwritten, e.Job)
	case jobstate.Ended:
		s.outcomes[e.Job] = e.Outcome
		for len(s.unwritten) > 0 && s.unwritten[0].Phase == jobstate.Over {
			s.writeOldest()
		}
	}
	return nil
}

func (s *swf) writeOldest() {
	job := s.unwritten[0]
	s.unwritten = s.unwritten[1:]
	s.row(job.Job, s.outcomes[job])
	delete(s.outcomes, job)
}

func (s *swf) end() {
	if s.rows == 0 && len(s.unwritten) == 0 {
		s.header()
	}
	for len(s.unwritten) > 0 {
		s.writeOldest()
	}
}

func (s *swf) header() {
	s.line("; Version: 2.2")
	s.line("; Computer: Gridstage")
	if s.nodes > 0 { // real sites begin with none
		s.line("; MaxNodes: %d\n; MaxProcs: %[1]d", s.nodes)
	}
	s.line("; MaxPartitions: %d", len(s.sites))
	for i, site := range s.sites {
		s.line("; Partition: %d %q", i+1, site)
	}
}

// row writes a job. Its outcome is nil if it has not ended.
func (s *swf) row(job *protocol.Job, o *protocol.Outcome) {
	s.rows++
	if s.rows == 1 {
		s.header()
	}
	var wait, run, walltime int64 = unknown, unknown, unknown
	held, partition := unknown, unknown
	if o != nil && o.Attempts > 0 {
		wait, run = seconds(o.Start.Sub(job.Submit)), positiveSeconds(o.Finish.Sub(o.Start))
		held = 0
		for _, span := range o.Spans {
			// These are the nodes that it began its last attempt with.
			if span.Start == o.Start || span.Start < o.Start && o.Start < span.End {
				held += span.Nodes.Len()
				if i := slices.Index(s.sites, span.Site); partition == unknown && i >= 0 {
					partition = i + 1
				}
			}
		}
	}
	if job.Walltime > 0 {
		walltime = positiveSeconds(job.Walltime)
	}
	s.line("%d %d %d %d %d -1 -1 %d %d -1 %d -1 -1 -1 -1 %d -1 -1",
		s.rows, seconds(job.Submit.Sub(0)), wait, run, held, job.Nodes, walltime, status(o), partition)
}

func (s *swf) line(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format+"\n", args...) }

func status(o *protocol.Outcome) int {
	const failed, completed, cancelled = 0, 1, 5
	switch {
	case o == nil:
		return unknown
	case o.State == protocol.Succeeded:
		return completed
	case o.State == protocol.Killed, o.State == protocol.Rejected:
		return cancelled
	}
	return failed
}

func seconds(d protocol.Duration) int64 { return int64((d + protocol.Second/2) / protocol.Second) }

// positiveSeconds keeps a short job from being taken for one that did not run.
func positiveSeconds(d protocol.Duration) int64 { return max(1, seconds(d)) }
