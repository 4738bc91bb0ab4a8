package state

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// keptBackground is how many background jobs accounting remembers at least, once they have ended.
const keptBackground = 10_000

// slurmLoad follows the jobs that did not come through the stand-in, so that its commands
// can show them, and what else befalls the clusters in an epoch.
type slurmLoad struct {
	tracker *jobstate.Tracker
	// jobs ascend by id. Open has those that have not ended.
	jobs   []*backgroundJob
	open   map[*jobstate.Job]*backgroundJob
	lastID standin.ID
	// failed has the date at which each node last did.
	failed map[int]standin.Date
	usage  map[usageKey]float64
}

type backgroundJob struct {
	standin.Record
	outlook
	// tracked is nil once the job has ended, which it did at finished.
	tracked  *jobstate.Job
	finished api.Stamp
}

type usageKey struct{ cluster, user, account string }

func (s *State) newSlurmLoad() slurmLoad {
	config := jobstate.Config{Progress: true, Follow: s.isBackground, OnEvent: s.hearBackground, OnNodes: s.hearNodes}
	return slurmLoad{
		tracker: jobstate.New(config), open: map[*jobstate.Job]*backgroundJob{}, lastID: standin.FirstBackground - 1,
		failed: map[int]standin.Date{}, usage: map[usageKey]float64{},
	}
}

func (s *State) isBackground(name protocol.JobID) bool {
	_, number := name.Split()
	id, _ := api.ParseID(number)
	record := s.Job(id)
	return !isSubmitted(name) || record == nil || record.Slurm == nil
}

func (l *slurmLoad) has(id standin.ID) bool {
	_, found := slices.BinarySearchFunc(l.jobs, id, func(j *backgroundJob, id standin.ID) int { return cmp.Compare(j.Job.ID, id) })
	return found
}

// charge counts an attempt that has ended.
func (l *slurmLoad) charge(row *standin.Job) {
	if row.Start != 0 && l.usage != nil {
		l.usage[usageKey{row.Cluster, row.User, row.Account}] += row.End.Sub(row.Start).Seconds() * float64(row.CPUs)
	}
}

func (s *State) hearNodes(change jobstate.NodeChange) {
	for _, r := range change.Lost {
		for node := r[0]; node <= r[1]; node++ {
			s.epoch.slurm.load.failed[node] = s.slurm.date
		}
	}
}

func (s *State) hearBackground(e *jobstate.Event) error {
	if e.Job == nil {
		return nil
	}
	j := s.backgroundOf(e.Job)
	if j == nil {
		return nil
	}
	row := &j.Job
	switch e.Kind {
	case jobstate.Sent:
		j.reason = ""
		row.Eligible = cmp.Or(row.Eligible, s.slurm.date)
	case jobstate.Waiting:
		s.noteWait(&j.outlook, e.Wait)
	case jobstate.Started:
		if row.State == standin.Running { // its batch system said no more than that it killed it
			s.requeueBackground(j)
		}
		if e.Job.NodesOn(row.Cluster) != nil {
			s.startAttempt(&j.Record, &j.outlook, e.Job.Job, e)
		}
	case jobstate.Killed:
		s.noteKill(&j.outlook, e)
	case jobstate.Requeued, jobstate.Returned:
		s.requeueBackground(j)
	case jobstate.Ended:
		s.endBackground(j, e.Outcome)
	default:
	}
	return nil
}

// backgroundOf returns the record of a job, or nil while it is bound for no emulated site.
func (s *State) backgroundOf(tracked *jobstate.Job) *backgroundJob {
	l := &s.epoch.slurm.load
	j, sites := l.open[tracked], tracked.Sites()
	if tracked.At == protocol.Holder && tracked.To.Role() == "batch" {
		sites = []string{tracked.To.Name()}
	}
	if len(sites) == 0 || s.slurm.grid.Site(sites[0]) == nil {
		return j
	}
	if j != nil {
		if j.Job.State == standin.Pending {
			j.Job.Cluster = sites[0]
		}
		return j
	}
	l.lastID++
	s.slurm.arrivals++
	j = &backgroundJob{Record: *s.slurm.grid.Site(sites[0]).Background(tracked.Job), tracked: tracked}
	j.Job.ID, j.Job.Submit, j.Arrival, j.Request.Nice = l.lastID, s.slurm.date, s.slurm.arrivals, -tracked.Priority
	if tracked.At != protocol.Holder {
		j.Job.Eligible = s.slurm.date
	}
	l.jobs, l.open[tracked] = append(l.jobs, j), j
	return j
}

func (s *State) requeueBackground(j *backgroundJob) {
	if j.Job.State == standin.Running {
		s.closeAttempt(&j.Record, cmp.Or(j.ousted, standin.Requeued))
		s.reopen(&j.Record)
		j.outlook, j.Job.Eligible = outlook{}, s.slurm.date
	}
}

func (s *State) endBackground(j *backgroundJob, outcome *protocol.Outcome) {
	if outcome.Reason == cancelled.Reason {
		j.ousted = ""
	}
	end := slurmStateOf(outcome.State, j.ousted)
	s.closeAttempt(&j.Record, end)
	l := &s.epoch.slurm.load
	delete(l.open, j.tracked)
	j.Job.Reason, j.Refused, j.tracked, j.finished = endReasons[end], outcome.State == protocol.Rejected, nil, s.now
	surplus := len(l.jobs) - len(l.open) - keptBackground
	if surplus > keptBackground {
		l.jobs = slices.DeleteFunc(l.jobs, func(j *backgroundJob) bool {
			if j.tracked != nil || surplus == 0 {
				return false
			}
			surplus--
			return true
		})
	}
}

// backgroundRow returns a job as a listing has it.
func (s *State) backgroundRow(j *backgroundJob, q *standin.Query) standin.Job {
	if j.ousted != "" && j.tracked != nil && j.tracked.Phase == jobstate.Queued {
		// Its batch system has queued it again without a word. That is noted when it next starts.
		again := backgroundJob{Record: *j.Copy()}
		again.Job.State, again.Job.End = j.ousted, s.slurm.date
		s.reopen(&again.Record)
		j = &again
	}
	return s.row(&j.Record, &j.outlook, q)
}
