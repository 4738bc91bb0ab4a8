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
}

var allocationColumns = []string{"job_id", "site", "nodes", "start", "end", "node_ids", "workload_name"}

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

type endedJob struct {
	job     *protocol.Job
	outcome *protocol.Outcome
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

func (t *tables) add(job *protocol.Job, o *protocol.Outcome) error {
	t.ended = append(t.ended, endedJob{job, o})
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
		for _, e := range t.handedOver {
			if err := t.write(e.job, e.outcome); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

func (t *tables) write(job *protocol.Job, o *protocol.Outcome) error {
	workload, name := job.ID.Split()
	for _, span := range o.Spans {
		w := t.allocations
		w.Text(name)
		w.Text(span.Site)
		w.Int(span.Nodes.Len())
		w.Time(span.Start)
		w.Time(span.End)
		w.Text(span.Nodes.String())
		w.Text(workload)
		if err := w.EndRow(); err != nil {
			return err
		}
	}

	w := t.jobs
	w.Text(name)
	w.Text(workload)
	w.Text(profile(job))
	w.Time(job.Submit)
	w.Int(job.Nodes)
	if job.Walltime > 0 {
		w.Duration(job.Walltime)
	} else {
		w.Int(unknown)
	}
	w.Int(bit(o.State == protocol.Succeeded))
	w.Text(string(o.State))
	addTimes(w, job, o)
	nodes, sites := jobstate.LastAttempt(o)
	w.Text(nodes.String())
	w.Int(unknown)
	w.Blank(1)
	w.Text(strings.Join(sites, " "))
	w.Int(o.Attempts)
	w.Text(o.Reason)
	w.Text(kind(job))
	tally := cmp.Or(o.Tally, &protocol.Tally{})
	w.Int(tally.Grows)
	w.Int(tally.Shrinks)
	w.Int(tally.Requeues)
	w.Int(bit(job.WarmUp))
	return w.EndRow()
}

// kind returns the role of the scheduler that a job was submitted to, or malleable.
func kind(job *protocol.Job) string {
	if job.Request != nil && job.Request.Malleable != nil {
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
