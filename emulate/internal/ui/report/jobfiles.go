package report

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/protocol"
)

// jobFiles reads jobs.csv and allocations.csv side by side, one job at a time. Both
// are written in one order, so it needs an index only if someone has sorted one of them.
type jobFiles struct {
	run   *run
	dir   string
	index map[jobKey]*indexed
}

type jobKey struct{ workload, name string }

// indexed holds the allocations of one job.
type indexed struct {
	spans []span
	line  int // of the first
	found bool
}

// errUnordered ends a reading that has left allocations over, and had no index.
var errUnordered = errors.New("allocations.csv is not in the order of jobs.csv")

// each visits the jobs in the order of their file. A job holds only during its visit.
func (f *jobFiles) each(visit func(*job)) error {
	jobs, allocations := f.openJobs(), f.openAllocations()
	var j job
	count := 0
	for jobs.next() {
		jobs.read(&j)
		f.addSpans(&j, allocations)
		if jobs.err != nil {
			break
		}
		visit(&j)
		count++
	}
	jobsErr, allocationsErr := jobs.close(), allocations.close()
	switch want := f.run.summary.Jobs; {
	case jobsErr != nil:
		return jobsErr
	case count != want:
		return badinput.Errorf(jobs.path, 0, "it has %s, and %s counts %d; %s", units.Count(count, "job"), results.SummaryFile, want, asWritten)
	case allocationsErr != nil:
		return allocationsErr
	case f.index != nil:
		return f.checkAllFound(allocations.path)
	case allocations.more:
		return errUnordered
	}
	return nil
}

// addSpans gives a job its allocations.
func (f *jobFiles) addSpans(j *job, in *allocationRows) {
	key := jobKey{f.run.workloads.list[j.workload], j.name}
	if own := f.index[key]; own != nil {
		own.found, j.spans = true, own.spans
	} else if f.index == nil {
		j.spans = in.takeAllOf(key)
	}
	for i := range j.spans {
		s := &j.spans[i]
		j.nodeTime += f.run.usage(s).Nodes * (s.end - s.start)
	}
}

// makeIndex reads all the allocations into memory.
func (f *jobFiles) makeIndex() error {
	in := f.openAllocations()
	f.index = map[jobKey]*indexed{}
	for ; in.more; in.more = in.next() {
		key := jobKey{in.text(in.workload), in.text(in.id)}
		if f.index[key] == nil {
			f.index[key] = &indexed{line: in.line}
		}
		var s span
		in.read(&s)
		f.index[key].spans = append(f.index[key].spans, s)
	}
	return in.close()
}

// checkAllFound names the first allocation that belongs to no job.
func (f *jobFiles) checkAllFound(path string) error {
	line, name := 0, ""
	for key, own := range f.index {
		if !own.found && (line == 0 || own.line < line) {
			line, name = own.line, key.name
		}
	}
	if line == 0 {
		return nil
	}
	return badinput.Errorf(path, line, "job %q is not in %s; %s", name, results.JobsFile, asWritten)
}

type jobRows struct {
	*rows
	run *run

	state, reason, id, workload, kind, warmUp, attempts field
	width, walltime, submit, start, finish              field
	user, partition, cores, recordedWait                field
}

func (f *jobFiles) openJobs() *jobRows {
	in := openRows(filepath.Join(f.dir, results.JobsFile))
	return &jobRows{
		rows: in, run: f.run,
		state: in.field("final_state"), reason: in.field("reason"), id: in.field("job_id"), workload: in.field("workload_name"),
		kind: in.field("kind"), warmUp: in.field("warm_up"), attempts: in.field("attempts"),
		width: in.field("requested_number_of_resources"), walltime: in.field("requested_time"),
		submit: in.field("submission_time"), start: in.field("starting_time"), finish: in.field("finish_time"),
		user: in.laterField("user"), partition: in.laterField("partition"),
		cores: in.laterField("cores"), recordedWait: in.laterField("recorded_wait"),
	}
}

// read fills j from the current row, and gives it no spans.
func (in *jobRows) read(j *job) {
	r, final := in.run, protocol.State(in.cell(in.state))
	*j = job{
		name: in.text(in.id), workload: r.workloads.index(in.text(in.workload)), ending: in.ending(final),
		succeeded: final == protocol.Succeeded, killed: final == protocol.Killed, rejected: final == protocol.Rejected,
		user: r.users.index(in.text(in.user)), partition: r.partitions.index(in.text(in.partition)),
		cores: int(in.quantity(in.cores)), recordedWait: in.optional(in.recordedWait),
		malleable: in.text(in.kind) == "malleable", warmUp: in.number(in.warmUp) != 0,
		nodes: int(in.number(in.width)), attempts: int(in.number(in.attempts)),
		submit: in.number(in.submit), start: in.optional(in.start), finish: in.number(in.finish), walltime: in.number(in.walltime),
	}
}

var endings = map[protocol.State]string{
	protocol.Succeeded:       "succeeded",
	protocol.Failed:          "failed",
	protocol.WalltimeReached: "reached its walltime",
	protocol.Killed:          "killed",
	protocol.Rejected:        "rejected",
}

// ending numbers the row's final state and its reason, in words. A reason can name
// another job, so a run that is not held in memory keeps only the first ones.
func (in *jobRows) ending(final protocol.State) int {
	known := &in.run.endings
	state, valid := endings[final]
	if !valid {
		in.fail("final_state is %q, which is no state", in.cell(in.state))
	}
	if len(in.cell(in.reason)) == 0 || final == protocol.WalltimeReached {
		return known.index(state)
	}
	ending := state + " because " + in.text(in.reason)
	if _, seen := known.indexes[ending]; !seen && in.run.large() && len(known.list) >= maxEndings {
		ending = state + " for another reason"
	}
	return known.index(ending)
}

const maxEndings = 10_000

// allocationRows is always a row ahead, to see whose that is.
type allocationRows struct {
	*rows
	run *run
	// more says that the current row has yet to be taken.
	more  bool
	spans []span

	id, workload, site, nodeIDs, start, end field
	cores, memory, gpus                     field
}

func (f *jobFiles) openAllocations() *allocationRows {
	in := openRows(filepath.Join(f.dir, results.AllocationsFile))
	a := &allocationRows{
		rows: in, run: f.run,
		id: in.field("job_id"), workload: in.field("workload_name"), site: in.field("site"),
		nodeIDs: in.field("node_ids"), start: in.field("start"), end: in.field("end"),
		cores: in.laterField("cores"), memory: in.laterField("memory"), gpus: in.laterField("gpus"),
	}
	a.more = a.next()
	return a
}

// takeAllOf returns the next rows, as long as they are a job's. They hold until the next call.
func (in *allocationRows) takeAllOf(key jobKey) []span {
	n := 0
	for ; in.more && in.text(in.id) == key.name && in.text(in.workload) == key.workload; in.more = in.next() {
		in.spans = slices.Grow(in.spans[:n], 1)[:n+1]
		in.read(&in.spans[n])
		n++
	}
	return in.spans[:n]
}

// read fills s from the current row, and reuses the memory of its nodes.
func (in *allocationRows) read(s *span) {
	*s = span{site: in.run.site(in.text(in.site)), nodes: in.nodesInto(s.nodes, in.nodeIDs), start: in.number(in.start), end: in.number(in.end)}
	if len(in.cell(in.cores)) > 0 {
		s.share = new(in.resources(in.cores, in.memory, in.gpus))
	}
}
