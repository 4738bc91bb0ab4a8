package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// What squeue, sacct and sinfo are told.

// listingBytes keeps a listing within a message, even if its last job is a large one.
const listingBytes = api.MaxMessage / 2

// firstPriority is the one from which Slurm counts down, where jobs go by their arrival.
const firstPriority = 1<<32 - 1<<16

// priorityOf returns the one that Slurm would show for a job that is not held.
func (s *State) priorityOf(record *standin.Record, p *outlook) int64 {
	switch site := s.siteOf(record); {
	case p.score != nil:
		return max(p.score.Total, 1)
	case site != nil && site.Multifactor:
		return 1 // no pass has looked at it
	}
	return max(firstPriority-record.Arrival-int64(record.Request.Nice), 1)
}

// row returns a job as a listing has it.
func (s *State) row(record *standin.Record, p *outlook, q *standin.Query) standin.Job {
	row := record.Job
	if row.State == standin.Pending {
		row.Reason, row.Priority, row.Start = p.reason, s.priorityOf(record, p), p.expected
		if record.Request.Held {
			row.Priority, row.Start = 0, 0
		}
		if row.Start != 0 {
			row.Start = max(row.Start, s.slurm.date)
		} else if begin := record.Request.Begin.At; begin > s.slurm.date {
			row.Start = begin
		}
	}
	if row.State == standin.Running && record.Request.Held {
		row.Reason, row.Priority = "JobHeldUser", 0
	}
	// The controller gives a job that was stopped the exit of its script.
	script := record.Step(standin.BatchStep)
	if !q.Accounting && script != nil && script.State == standin.Cancelled && row.State != standin.NodeFail {
		row.ExitCode, row.Signal = script.Exit.Code, script.Exit.Signal
	}
	if q.Detail {
		row.Detail = s.slurm.grid.Detail(record)
		row.Detail.Request.After = s.unmet(record)
	}
	return row
}

// slurmRow is row for a job of the ledger, which its script may outlast.
func (s *State) slurmRow(j *job, q *standin.Query) standin.Job {
	row := s.row(j.Slurm, &j.slurm.outlook, q)
	if j.State == api.Running && j.Slurm.Ending == standin.Cancelled {
		row.State, row.End = standin.Cancelled, s.slurm.date
	}
	if !q.Accounting && row.State != standin.Running && s.slurm.scripts[j.ID] > 0 {
		row.State = standin.Completing
	}
	return row
}

// ListSlurm answers a query. Archived are records that accounting is to list too, by ascending id.
func (s *State) ListSlurm(query *standin.Query, archived []*api.Job) *standin.Listing {
	q, listing := *query, &standin.Listing{Now: s.slurm.date}
	clusters, refused := s.clustersOf(&q)
	if q.Accounting {
		trouble := s.accountingTrouble()
		if trouble.Fault == scenario.AccountingDown {
			refused = refusal(standin.AccountingDown, "", "accounting is down")
		}
		listing.Lag, q.Since = trouble.Lag, q.Since.Add(-trouble.Lag)
	}
	if refused != nil {
		return &standin.Listing{Refusal: refused}
	}
	if len(q.IDs) == 0 && len(q.Names) == 0 { // then most open jobs are likely to be listed
		most := listingBytes / standin.LeastJobSize(q.Detail)
		listing.Jobs = make([]standin.Job, 0, min(most+1, len(s.jobs.inOrder)+len(s.epoch.slurm.load.open)))
	}
	size := 0
	add := func(row standin.Job) {
		listing.Jobs = append(listing.Jobs, row)
		size += row.Size()
	}
	wanted := func(record *standin.Record, finished api.Stamp) bool {
		row := &record.Job
		if s.slurm.scripts[api.ID(row.ID)] > 0 && !q.Accounting && !row.State.Open() {
			row = new(*row)
			row.State = standin.Completing
		}
		if record.Refused || !q.Selects(row) || !slices.Contains(clusters, row.Cluster) {
			return false
		}
		if !q.Accounting && !row.State.Open() && !s.isRecent(row.End, finished) {
			return false
		}
		listing.More = size >= listingBytes
		return !listing.More
	}
	for _, j := range s.withArchived(archived) {
		if !listing.More && j.Slurm != nil && wanted(j.Slurm, j.Finished) {
			add(s.slurmRow(j, &q))
		}
	}
	for _, j := range s.epoch.slurm.load.jobs {
		if !listing.More && wanted(&j.Record, j.finished) {
			add(s.backgroundRow(j, &q))
		}
	}
	return listing
}

// withArchived returns all jobs by ascending id.
func (s *State) withArchived(archived []*api.Job) []*job {
	if archived == nil {
		return s.jobs.inOrder
	}
	jobs := slices.Clone(s.jobs.inOrder)
	for _, record := range archived {
		if s.Job(record.ID) == nil {
			jobs = append(jobs, &job{Job: record})
		}
	}
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(a.ID, b.ID) })
	return jobs
}

// Forgotten counts the checkpoints that have moved jobs to the archive. Whoever reads the
// archive and then the state misses none, if the count has stayed the same.
func (s *State) Forgotten() int { return s.jobs.forgotten }

func (s *State) clustersOf(q *standin.Query) (names []string, _ *standin.Refusal) {
	grid := s.slurm.grid
	for _, name := range q.Clusters {
		if name != "all" && grid.Site(name) == nil {
			return nil, refusal(standin.BadCluster, name, "the grid has no cluster "+name)
		}
	}
	for i, site := range grid.Sites {
		if slices.Contains(q.Clusters, site.Name) || slices.Contains(q.Clusters, "all") || len(q.Clusters) == 0 && i == 0 {
			names = append(names, site.Name)
		}
	}
	return names, nil
}

// Overview returns the stand-in's clusters as they are now.
func (s *State) Overview() *standin.Overview {
	grid, load := s.slurm.grid, &s.epoch.slurm.load
	o := &standin.Overview{
		Now: s.slurm.date, Boot: s.slurm.origin, Owner: grid.Owner, AccountingDown: s.accountingTrouble().Fault == scenario.AccountingDown,
	}
	users := slices.SortedFunc(maps.Keys(load.usage), func(a, b usageKey) int {
		return cmp.Or(cmp.Compare(a.account, b.account), cmp.Compare(a.user, b.user))
	})
	for _, site := range grid.Sites {
		c := site.Describe()
		s.describeNodes(&c, site, s.epoch.tracker)
		s.describeNodes(&c, site, load.tracker)
		for _, key := range users {
			if key.cluster == site.Name {
				c.Usage = append(c.Usage, standin.Usage{User: key.user, Account: key.account, CPUSeconds: load.usage[key]})
			}
		}
		o.Clusters = append(o.Clusters, c)
	}
	return o
}

// describeNodes notes which are down, and adds what the jobs of a tracker hold.
func (s *State) describeNodes(c *standin.Cluster, site *slurmsite.Site, tracker *jobstate.Tracker) {
	tracked := tracker.Site(site.Name)
	if tracked == nil {
		return // the epoch's first instant is still to come
	}
	site.EachHeld(tracked.Down, nil, func(node int, _ protocol.Resources) {
		c.Nodes[site.Index(node)].Down = s.epoch.slurm.load.failed[node]
	})
	for job := range tracked.Holders() {
		if tracker == s.epoch.tracker && s.isBackground(job.ID) {
			continue // both trackers have it
		}
		site.EachHeld(job.NodesOn(site.Name), job.Shares, func(node int, held protocol.Resources) {
			used := &c.Nodes[site.Index(node)].Used
			*used = used.Plus(held, 1)
		})
	}
}
