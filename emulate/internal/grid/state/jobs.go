package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/protocol"
)

// A job is a record of the ledger, and what the present epoch knows beside it.
type job struct {
	// Job may be changed only after State.edit.
	*api.Job
	// edited says that this event has its own copy of the record.
	edited bool
	stay
}

// A stay is a job's time among the actors of one epoch.
type stay struct {
	// alias is the name that a classifier has given to its run.
	alias protocol.JobID
	// arrival is when its scheduler gets it, and handled when an actor last did.
	arrival, handled protocol.Time
	// outlived says that its attempt began in an earlier epoch, so no actor has it.
	outlived bool
	// awaited says that it is such a run, and that its classifier has been told of it.
	awaited bool
	// launch is set from the first Launch of an attempt until the actors have its end.
	launch *launch
	// idleSaves counts the latest attempts of a malleable command that have got nowhere.
	idleSaves int
	slurm     slurmStay
}

// A launch is an attempt as the actors know it. They count attempts by themselves.
type launch struct {
	attempt int
	sites   []protocol.Address
	nodes   protocol.NodeSet
}

// name returns the id by which the actors know the job.
func (j *job) name() protocol.JobID { return cmp.Or(j.alias, j.ID.InTrace()) }

// A jobTable is the journal in memory: the open jobs, and what has ended since the
// last checkpoint.
type jobTable struct {
	lastID api.ID
	byID   map[api.ID]*job
	// inOrder has the same jobs, by ascending id.
	inOrder  []*job
	batches  map[string]*api.Batch
	receipts []ledger.Receipt

	// These count the open jobs, so that a status need not look at any.
	queued, running int
	emulated        int
	slurmRunning    int
	runningOn       map[string]int

	// awaited counts, for a job, the held ones that wait for it.
	awaited map[api.ID]int

	// forgotten counts the calls of forget.
	forgotten int

	edits []edit // of this event
}

// An edit is a job that has changed, and its record before that, if it had one.
type edit struct {
	job    *job
	before *api.Job
}

func newJobTable() jobTable {
	return jobTable{byID: map[api.ID]*job{}, batches: map[string]*api.Batch{}, runningOn: map[string]int{}, awaited: map[api.ID]int{}}
}

// open returns the job with an id, or nil if it has ended.
func (t *jobTable) open(id api.ID) *job {
	if j := t.byID[id]; j != nil && !j.Ended() {
		return j
	}
	return nil
}

// search returns where the job with an id is in inOrder, or would be.
func (t *jobTable) search(id api.ID) int {
	i, _ := slices.BinarySearchFunc(t.inOrder, id, func(j *job, id api.ID) int { return cmp.Compare(j.ID, id) })
	return i
}

func (t *jobTable) insert(record *api.Job) *job {
	j := &job{Job: record}
	t.byID[j.ID], t.inOrder = j, slices.Insert(t.inOrder, t.search(j.ID), j)
	return j
}

// count adds a record to the counts, or with a change of -1 takes it out.
func (t *jobTable) count(record *api.Job, change int) {
	if record == nil || record.Ended() {
		return
	}
	if !record.Real() {
		t.emulated += change
	}
	if record.Held() {
		t.countAwaited(record.After, change)
	}
	if record.State == api.Queued {
		t.queued += change
		return
	}
	t.running += change
	if record.Slurm != nil {
		t.slurmRunning += change
	}
	for site := range strings.SplitSeq(record.Site, ",") {
		t.runningOn[site] += change
	}
}

func (t *jobTable) countAwaited(after []api.Dependency, change int) {
	for _, d := range after {
		if d.Ended != "" {
			continue
		}
		t.awaited[d.Job] += change
		if t.awaited[d.Job] == 0 {
			delete(t.awaited, d.Job)
		}
	}
}

// forget drops what has been archived. A batch may have changed since, and so may a job of the
// stand-in for Slurm.
func (t *jobTable) forget(past *ledger.Change) {
	t.forgotten++
	for _, record := range past.Jobs {
		if j := t.byID[record.ID]; j != nil && (j.Slurm == nil || j.Job == record) {
			delete(t.byID, record.ID)
		}
	}
	t.inOrder = slices.DeleteFunc(t.inOrder, func(j *job) bool { return j.Ended() && t.byID[j.ID] == nil })
	for _, batch := range past.Batches {
		if kept := t.batches[batch.Name]; kept != nil && slices.Equal(kept.Jobs, batch.Jobs) {
			delete(t.batches, batch.Name)
		}
	}
}

// create adds a queued job with the next id.
func (s *State) create(record *api.Job) *job {
	s.jobs.lastID++
	record.ID, record.State, record.Submitted = s.jobs.lastID, api.Queued, s.now
	j := s.jobs.insert(record)
	j.edited = true
	s.jobs.edits = append(s.jobs.edits, edit{job: j})
	return j
}

// edit must come before any change to a job's record. It leaves the old record to
// whoever has it, and has the new one stored.
func (s *State) edit(j *job) {
	if !j.edited {
		s.jobs.edits = append(s.jobs.edits, edit{j, j.Job})
		j.Job, j.edited = new(j.Copy()), true
	}
}

// publishEdits ends an event. Its records do not change from here on.
func (s *State) publishEdits() {
	if len(s.jobs.edits) == 0 {
		return
	}
	change := s.change()
	change.Jobs = make([]*api.Job, len(s.jobs.edits))
	for i, e := range s.jobs.edits {
		s.jobs.count(e.before, -1)
		s.jobs.count(e.job.Job, 1)
		change.Jobs[i], e.job.edited = e.job.Job, false
	}
	s.jobs.edits = nil
}

// restore takes a change that was read from the journal.
func (s *State) restore(c *ledger.Change) {
	if c.Whole {
		s.jobs, s.studies = newJobTable(), newStudyTable()
		s.usage, s.drains = nil, map[string]api.Drain{}
	}
	t := &s.jobs
	s.epochNumber, t.lastID, s.slurm.date = c.Epoch, c.LastID, max(s.slurm.date, c.Date)
	byID := func(a, b *api.Job) int { return cmp.Compare(a.ID, b.ID) }
	for _, record := range slices.SortedStableFunc(slices.Values(c.Jobs), byID) {
		if j := t.byID[record.ID]; j != nil {
			t.count(j.Job, -1)
			j.Job = record
		} else {
			t.insert(record)
		}
		t.count(record, 1)
	}
	for _, batch := range c.Batches {
		t.batches[batch.Name] = &batch
	}
	t.keep(c.Receipts...)
	s.studies.restore(c)
	for _, u := range c.Usage {
		s.usage.keep(u)
	}
	for _, d := range c.Drains {
		s.keepDrain(d)
	}
}

// Checkpoint divides the journal into what a checkpoint keeps and what it archives.
// It copies no record.
func (s *State) Checkpoint() (whole, past *ledger.Change) {
	t := &s.jobs
	whole = &ledger.Change{Whole: true, Epoch: s.epochNumber, LastID: t.lastID, Receipts: slices.Clone(t.receipts)}
	whole.Usage, whole.Drains, whole.Date = slices.Clone(s.usage), s.listDrains(), s.slurm.date
	past = new(ledger.Change)
	awaited := s.AwaitedJobs()
	for _, j := range t.inOrder {
		if j.Ended() && !awaited[j.ID] {
			past.Jobs = append(past.Jobs, j.Job)
		} else {
			whole.Jobs = append(whole.Jobs, j.Job)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.batches)) {
		past.Batches = append(past.Batches, *t.batches[name])
	}
	s.studies.checkpoint(whole)
	return whole, past
}

// Job returns the record of a job, or nil if it is archived or there is none.
func (s *State) Job(id api.ID) *api.Job {
	if j := s.jobs.byID[id]; j != nil {
		return j.Job
	}
	return nil
}

// IsOpen reports whether there is a job with an id that has not ended.
func (s *State) IsOpen(id api.ID) bool { return s.jobs.open(id) != nil }

// JobsAfter yields the records that are not archived, from after an id on.
func (s *State) JobsAfter(id api.ID) iter.Seq[*api.Job] {
	return func(yield func(*api.Job) bool) {
		for _, j := range s.jobs.inOrder[s.jobs.search(id+1):] {
			if !yield(j.Job) {
				return
			}
		}
	}
}

// LastID returns that of the newest job.
func (s *State) LastID() api.ID { return s.jobs.lastID }

// Batch returns the jobs of a batch, or nil if it is archived or there is none.
func (s *State) Batch(name string) []api.ID {
	if batch := s.jobs.batches[name]; batch != nil {
		return batch.Jobs
	}
	return nil
}

// HasEmulatedJobs reports whether any is open, which a new epoch would begin again.
func (s *State) HasEmulatedJobs() bool { return s.jobs.emulated > 0 }
