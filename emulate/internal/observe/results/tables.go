package results

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// jobColumns are Batsim's 17, in its order so that evalys reads them, then ours.
var jobColumns = []string{
	"job_id", "workload_name", "profile", "submission_time", "requested_number_of_resources", "requested_time",
	"success", "final_state", "starting_time", "execution_time", "finish_time", "waiting_time", "turnaround_time",
	"stretch", "allocated_resources", "consumed_energy", "metadata",
	"site", "attempts", "reason", "kind", "grows", "shrinks", "requeues", "warm_up",
	"user", "account", "partition", "cores", "memory", "gpus", "eligible_time", "recorded_wait", "qos",
}

var allocationColumns = []string{"job_id", "site", "nodes", "start", "end", "node_ids", "workload_name", "cores", "memory", "gpus"}

// unknown is Batsim's value for no walltime, and for energy that is not modelled.
const unknown = -1

// tables writes its rows on another core, while the run goes on. It can, because
// nobody changes a message.
type tables struct {
	dir               string
	jobs, allocations *csvout.Writer

	ended, handedOver []endedJob
	writer            errgroup.Group
}

const handOverEvery = 1024

func createTables(dir string) (t *tables, err error) {
	t = &tables{dir: dir}
	if t.jobs, err = csvout.Create(filepath.Join(dir, JobsFile), jobColumns...); err == nil {
		t.allocations, err = csvout.Create(filepath.Join(dir, AllocationsFile), allocationColumns...)
	}
	if err != nil {
		return nil, errors.Join(err, t.close())
	}
	return t, nil
}

func (t *tables) close() error {
	return errors.Join(cmp.Or(t.handOver(), t.writer.Wait()), t.jobs.Close(), t.allocations.Close())
}

func (t *tables) add(job endedJob) error {
	t.ended = append(t.ended, job)
	if len(t.ended) < handOverEvery {
		return nil
	}
	return t.handOver()
}

// handOver waits for the rows that are being written, and begins the next.
func (t *tables) handOver() error {
	if err := t.writer.Wait(); err != nil {
		return err
	}
	t.ended, t.handedOver = t.handedOver[:0], t.ended
	t.writer.Go(func() error {
		defer clear(t.handedOver)
		for i := range t.handedOver {
			if err := t.write(&t.handedOver[i]); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

func (t *tables) write(job *endedJob) error {
	if err := t.writeAllocations(job); err != nil {
		return err
	}
	return t.writeJob(job)
}

func (t *tables) writeAllocations(job *endedJob) error {
	w := t.allocations
	workload, name := job.ID.Split()
	for _, span := range job.outcome.Spans {
		w.Text(name)
		w.Text(span.Site)
		w.Int(span.Nodes.Len())
		w.Time(span.Start)
		w.Time(span.End)
		w.Text(span.Nodes.String())
		w.Text(workload)
		if isWhole(span.Share) {
			w.Blank(3)
		} else {
			w.Int(span.Share.Cores)
			w.Int(int(span.Share.Memory))
			w.Int(span.Share.GPUs)
		}
		if err := w.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

func (t *tables) writeJob(job *endedJob) error {
	w, o := t.jobs, job.outcome
	workload, name := job.ID.Split()
	w.Text(name)
	w.Text(workload)
	w.Text(profile(job.Job))
	w.Time(job.Submit)
	w.Int(job.Nodes)
	if job.Walltime > 0 {
		w.Duration(job.Walltime)
	} else {
		w.Int(unknown)
	}
	w.Int(bit(o.State == protocol.Succeeded))
	w.Text(string(o.State))
	addTimes(w, job.Job, o)
	nodes, sites := jobstate.LastAttempt(o)
	w.Text(nodes.String())
	w.Int(unknown)
	w.Blank(1)
	w.Text(strings.Join(sites, " "))
	w.Int(o.Attempts)
	w.Text(o.Reason)
	w.Text(kind(job.Job))
	tally := cmp.Or(o.Tally, &protocol.Tally{})
	w.Int(tally.Grows)
	w.Int(tally.Shrinks)
	w.Int(tally.Requeues)
	w.Int(bit(job.WarmUp))

	terms, asked := termsOf(job.Job, o), requested(job.Job, nodes.Len())
	w.Text(terms.User)
	w.Text(terms.Account)
	w.Text(terms.Partition)
	addStated(w, int64(asked.Cores))
	addStated(w, asked.Memory)
	addStated(w, int64(asked.GPUs))
	if job.eligible == protocol.Never {
		w.Blank(1)
	} else {
		w.Time(job.eligible)
	}
	if wait, known := RecordedWait(job.Job); known {
		w.Duration(wait)
	} else {
		w.Blank(1)
	}
	w.Text(terms.QOS)
	return w.EndRow()
}

func isMalleable(job *protocol.Job) bool { return job.Request != nil && job.Request.Malleable != nil }

// kind returns the role of the scheduler that a job was submitted to, or malleable.
func kind(job *protocol.Job) string {
	if isMalleable(job) {
		return "malleable"
	}
	return job.To.Role()
}

// profile returns the job's Batsim profile, or else the type that is nearest to it.
func profile(job *protocol.Job) string {
	if job.Profile != "" {
		return job.Profile
	}
	if job.Flop > 0 {
		return "parallel"
	}
	return "delay"
}

func addTimes(w *csvout.Writer, job *protocol.Job, o *protocol.Outcome) {
	if o.Attempts == 0 {
		w.Blank(2)
		w.Time(o.Finish)
		w.Blank(3)
		return
	}
	execution, turnaround := o.Finish.Sub(o.Start), o.Finish.Sub(job.Submit)
	w.Time(o.Start)
	w.Duration(execution)
	w.Time(o.Finish)
	w.Duration(o.Start.Sub(job.Submit))
	w.Duration(turnaround)
	if execution > 0 {
		w.Float(float64(turnaround) / float64(execution))
	} else {
		w.Blank(1)
	}
}
