package workload

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

const wholeNodesNote = "each job takes whole nodes; where jobs share nodes, count CPUs with --unit cpu, or give the platform's nodes cores"

// A slurmRecord is what sacct says of one attempt of a job, as text or as JSON. A time
// that is not known is negative, and a count 0.
type slurmRecord struct {
	line                      int
	id, rawID, cluster, state string
	terms                     protocol.Terms

	submit, eligible, start, end protocol.Time
	elapsed, limit               protocol.Duration
	suspended                    bool

	// nodes and cpus are what the job held.
	nodes, cpus int
	slurmRequest
	// throttle is set if the record itself gives that of its array.
	throttle int
	// unreadable is set if a part of the request had to be left out.
	unreadable bool
}

// runsLike reports whether two records agree on when a job came, and on what it held.
func (r *slurmRecord) runsLike(other *slurmRecord) bool {
	return r.id == other.id && r.submit == other.submit && r.start == other.start && r.elapsed == other.elapsed &&
		r.limit == other.limit && r.nodes == other.nodes && r.cpus == other.cpus && r.terms == other.terms
}

// slurmJobs turns records into jobs, during one pass.
type slurmJobs struct {
	*pass
	unit Unit

	// cluster is that of the first record.
	cluster string
	// tasks counts those that ranges of arrays have given.
	tasks     int
	sightings map[string][]sighting
	// requeued holds the first attempts of the jobs that may have another.
	requeued map[string]*slurmRecord
	options  submitOptions
	entry    Entry
}

func newSlurmJobs(p *pass, unit Unit) *slurmJobs {
	if p.log.manyClusters && !p.Partitions {
		p.note("it has the jobs of several clusters; keep them apart with --partitions")
	}
	return &slurmJobs{pass: p, unit: unit, sightings: map[string][]sighting{}, requeued: map[string]*slurmRecord{}}
}

// take makes the jobs of a record: none, one, or the tasks of an array.
func (s *slurmJobs) take(r *slurmRecord) error {
	s.cluster = cmp.Or(s.cluster, r.cluster)
	if r.cluster != "" && r.cluster != s.cluster && !s.log.manyClusters {
		s.log.ids, s.log.manyClusters = newIDSieve(), true
		return errAgain
	}
	if !s.Slurm {
		return s.add(r)
	}
	// The emulated Slurm preempts by itself, so it gets a job's attempts as one job.
	id := s.qualified(r, r.id)
	first := s.requeued[id]
	if first != nil && r.submit >= first.submit {
		r.line, r.submit, r.eligible = first.line, first.submit, first.eligible
		if r.elapsed <= 0 && r.state != "COMPLETED" {
			r = first // it never ran again
		}
		delete(s.requeued, id)
	}
	if r != first && s.requeued[id] == nil && (r.state == "PREEMPTED" || r.state == "REQUEUED") {
		s.requeued[id] = new(*r)
		return nil
	}
	return s.add(r)
}

// flush makes the jobs that were preempted and never came back.
func (s *slurmJobs) flush() error {
	byPlace := func(a, b *slurmRecord) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.id, b.id)) }
	for _, r := range slices.SortedFunc(maps.Values(s.requeued), byPlace) {
		if err := s.add(r); err != nil {
			return err
		}
	}
	return nil
}

// qualified returns an id that no other cluster of the dump has.
func (s *slurmJobs) qualified(r *slurmRecord, id string) string {
	if s.log.manyClusters && id != "" {
		return r.cluster + ":" + id
	}
	return id
}

func (s *slurmJobs) add(r *slurmRecord) error {
	cause := s.causeToSkip(r)
	if cause != "" {
		s.skip(r.line, cause)
		return nil
	}
	ids, err := s.expand(r)
	if err != nil {
		return err
	}
	s.options.read(r.submitLine)
	for _, id := range ids {
		name := s.name(s.qualified(r, id), r)
		if name == "" {
			s.skip(r.line, "a job that an earlier row has too")
			continue
		}
		if err := s.job(s.entryOf(r, id, name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *slurmJobs) width(r *slurmRecord) int {
	if s.unit == UnitCPU {
		return r.cpus
	}
	return r.nodes
}

func (r *slurmRecord) isRunning() bool { return r.state == "RUNNING" || r.state == "SUSPENDED" }

// wasWithdrawn reports whether the job was cancelled after some time in the queue.
func (r *slurmRecord) wasWithdrawn() bool {
	cutShort := strings.HasSuffix(r.id, "+")
	return r.elapsed <= 0 && r.state == "CANCELLED" && r.submit >= 0 && r.end > r.submit && !cutShort
}

// causeToSkip returns "" for a record that gives a job.
func (s *slurmJobs) causeToSkip(r *slurmRecord) string {
	ranBriefly := r.elapsed == 0 && r.state != "PENDING" && (r.start >= 0 || !s.facts.HasStarts && r.state != "CANCELLED")
	switch {
	case r.isRunning() && !s.Slurm:
		return "the job was still running"
	case r.elapsed <= 0 && (!s.Slurm || !ranBriefly && !r.wasWithdrawn()):
		return noRuntime
	case s.width(r) == 0:
		return noWidth
	case r.submit < 0:
		return noSubmit
	}
	return ""
}

// entryOf returns a job of a record, which is valid until the next.
func (s *slurmJobs) entryOf(r *slurmRecord, id, name string) *Entry {
	e := &s.entry
	*e = Entry{Name: name, Line: r.line, width: s.width(r), cpus: r.cpus, site: s.siteOf(r), Job: protocol.Job{
		Submit: r.submit, Nodes: s.width(r), Terms: s.share(r.terms), Work: protocol.Work{Runtime: r.elapsed, Walltime: r.limit},
	}}
	e.startedAt(r.start)
	// Slurm reads its clock twice for a new job, so a second between the two is no hold.
	if r.eligible.Sub(r.submit) > protocol.Second {
		e.held = r.eligible.Sub(r.submit)
	}
	e.suspended = r.suspended || r.start >= 0 && r.end.Sub(r.start) > r.elapsed+protocol.Hour

	// A dependency may name an array, a heterogeneous job, or a task by its own number.
	group, task, _ := strings.Cut(strings.Replace(id, "+", "_", 1), "_")
	if group != id {
		e.group = s.qualified(r, group)
	}
	if r.rawID != group {
		e.rawID = s.qualified(r, r.rawID)
	}
	e.hold = s.holdOf(r, group, task)
	s.setNeeds(e, r)
	for _, name := range s.options.ignored {
		s.approximate(r.line, "the option --"+name+" is ignored")
	}
	if r.unreadable {
		s.approximate(r.line, "a part of its request cannot be read, and is ignored")
	}
	if s.Slurm {
		s.setEnding(e, r)
	}
	if s.Slurm || s.Shared {
		e.Job.Priority = -s.options.nice
	}
	return e
}

func (s *slurmJobs) siteOf(r *slurmRecord) string {
	switch {
	case !s.Partitions:
		return ""
	case s.log.manyClusters && r.terms.Partition != "":
		return r.cluster + "-" + r.terms.Partition
	}
	return cmp.Or(r.terms.Partition, r.cluster)
}

// setEnding makes the job end as it did in Slurm.
func (s *slurmJobs) setEnding(e *Entry, r *slurmRecord) {
	job := &e.Job
	switch {
	case r.wasWithdrawn():
		// Should it start after all, it runs until it is cancelled.
		e.started, e.wait, e.withdrawn = false, 0, r.end.Sub(r.submit)
		job.Runtime = e.withdrawn
	case r.isRunning():
		s.approximate(r.line, "it was still running, and ends where the dump does")
	case r.state == "TIMEOUT" && job.Runtime >= job.Walltime && job.Walltime > 0:
		job.Runtime = max(job.Runtime, job.Walltime+protocol.Microsecond)
	case r.state != "" && r.state != "COMPLETED":
		job.Fails = true
	}
}

var taskRange = lazy(`^(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?$`)

// expand returns the ids of the tasks of an array such as 7_[1-9:2,20%4], and any
// other id as it is.
func (s *slurmJobs) expand(r *slurmRecord) (ids []string, err error) {
	const maxTasks = 1_000_000
	array, list, isArray := strings.Cut(r.id, "_[")
	if !isArray {
		return []string{r.id}, nil
	}
	list, closed := strings.CutSuffix(list, "]")
	list, _, _ = strings.Cut(list, "%") // how many may run at once
	for part := range strings.SplitSeq(list, ",") {
		m := taskRange().FindStringSubmatch(part)
		if m == nil || !closed || m[2] != "" && atoi(m[2]) < atoi(m[1]) {
			return nil, s.errorf(r.line, "%.60q is not a whole list of an array's tasks; run sacct with --array and --parsable2", r.id)
		}
		first, last, step := atoi(m[1]), max(atoi(m[1]), atoi(m[2])), max(atoi(m[3]), 1)
		s.tasks += (last-first)/step + 1
		if s.tasks > maxTasks {
			return nil, s.errorf(r.line, "the ranges of arrays come to more than %d tasks; run sacct with --array", maxTasks)
		}
		for task := first; task <= last; task += step {
			ids = append(ids, array+"_"+strconv.Itoa(task))
		}
	}
	return ids, nil
}

// A sighting tells one run of a job from another.
type sighting struct{ submit, start protocol.Time }

// name returns a job's name, or "" if it has been read before: dumps of one day
// each overlap. An id that comes again with other times is a job that was queued
// again, and gets a number, as in 7#2.
func (s *slurmJobs) name(id string, r *slurmRecord) string {
	if !s.log.ids.suspected(id) {
		return id
	}
	this, before := sighting{r.submit, r.start}, s.sightings[id]
	if len(before) == 0 {
		s.sightings[strings.Clone(id)] = []sighting{this} // a clone lets go of the row
		return id
	}
	cutShort := strings.HasSuffix(id, "+")
	if !cutShort && slices.Contains(before, this) {
		return ""
	}
	s.sightings[id] = append(before, this)
	return id + "#" + strconv.Itoa(len(before)+1)
}
