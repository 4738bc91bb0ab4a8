package export

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// swf writes the Standard Workload Format, with a partition for each site. Rows
// go in the order of submission, so it holds a job until all before it have ended.
type swf struct {
	out   *bufio.Writer
	sites []string
	nodes int

	queue []*swfJob
	open  map[protocol.JobID]*swfJob
	rows  int
}

type swfJob struct {
	submit   protocol.Time
	nodes    int
	walltime protocol.Duration
	outcome  *protocol.Outcome
}

// unknown is the format's value for a field that has none.
const unknown = -1

func newSWF(out *bufio.Writer, _ *actors.Registry) encoder {
	return &swf{out: out, open: map[protocol.JobID]*swfJob{}}
}

func (s *swf) add(e *protocol.Envelope) error {
	switch e.Kind {
	case batchKind:
		m, err := protocol.Open[protocol.BatchConfig](e)
		if err != nil {
			return err
		}
		s.sites, s.nodes = append(s.sites, m.Site), s.nodes+m.Nodes.Len()
	case submitKind:
		m, err := protocol.Open[protocol.Submit](e)
		if err != nil {
			return err
		}
		s.submitted(m.Jobs)
	case endedKind:
		m, err := protocol.Open[protocol.Ended](e)
		if err != nil {
			return err
		}
		s.ended(m.Outcomes)
	}
	return nil
}

func (s *swf) submitted(jobs []protocol.Job) {
	for _, job := range jobs {
		if s.open[job.ID] == nil {
			s.open[job.ID] = &swfJob{submit: job.Submit, nodes: job.Nodes, walltime: job.Walltime}
			s.queue = append(s.queue, s.open[job.ID])
		}
	}
}

func (s *swf) ended(outcomes []protocol.Outcome) {
	for _, o := range outcomes {
		if job := s.open[o.Job]; job != nil {
			job.outcome = &o
			delete(s.open, o.Job)
		}
	}
	for ; len(s.queue) > 0 && s.queue[0].outcome != nil; s.queue = s.queue[1:] {
		s.row(s.queue[0])
	}
}

func (s *swf) end() {
	if s.rows == 0 && len(s.queue) == 0 {
		s.header()
	}
	for _, job := range s.queue {
		s.row(job)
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

func (s *swf) row(job *swfJob) {
	if s.rows++; s.rows == 1 {
		s.header()
	}
	var wait, run, walltime int64 = unknown, unknown, unknown
	held, partition := unknown, unknown
	if o := job.outcome; o != nil && o.Attempts > 0 {
		wait, run = seconds(o.Start.Sub(job.submit)), positiveSeconds(o.Finish.Sub(o.Start))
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
	if job.walltime > 0 {
		walltime = positiveSeconds(job.walltime)
	}
	s.line("%d %d %d %d %d -1 -1 %d %d -1 %d -1 -1 -1 -1 %d -1 -1",
		s.rows, seconds(job.submit.Sub(0)), wait, run, held, job.nodes, walltime, status(job.outcome), partition)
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
