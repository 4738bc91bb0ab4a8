package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// Describe fills in the counts and the workers of a status that lists the sites.
func (s *State) Describe(now api.Stamp, status *api.Status) {
	status.Epoch, status.Paused, status.Submitted = s.epochNumber, s.paused, uint64(s.jobs.lastID)
	status.Queued, status.Running, status.Workers = s.jobs.queued, s.jobs.running, s.workerStatuses(now)
	sites := map[string]*api.SiteStatus{}
	for i := range status.Sites {
		site := &status.Sites[i]
		site.Queued, site.Running = s.epoch.tracker.Queued()[protocol.BatchAddress(site.Name)], s.jobs.runningOn[site.Name]
		sites[site.Name] = site
	}
	for _, w := range s.workers.list {
		if site := sites[w.site]; site != nil && !w.gone && !w.silent(now) {
			site.Workers, site.Nodes = site.Workers+1, site.Nodes+w.machine.Slots
		}
	}
}

func (s *State) workerStatuses(now api.Stamp) (statuses []api.WorkerStatus) {
	for _, w := range s.workers.list {
		if !w.gone {
			statuses = append(statuses, api.WorkerStatus{
				ID: w.id, Site: w.site, Machine: w.machine, Busy: len(w.parts),
				Unavailable: s.whyUnavailable(w, now), Heartbeat: w.heard, Expires: w.expires,
			})
		}
	}
	slices.SortFunc(statuses, func(a, b api.WorkerStatus) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID))
	})
	return statuses
}

// Present makes copies of records fit to show: it says why they wait, gives tasks
// their findings, and hides environments. Virtual is the present time of the epoch.
func (s *State) Present(now api.Stamp, virtual protocol.Time, records []api.Job) {
	shortages := map[need]string{} // the jobs of a batch all ask the same
	for i := range records {
		record := &records[i]
		j := s.jobs.open(record.ID)
		if record.IsTask() {
			s.presentTask(record)
		} else if j != nil && record.State == api.Queued {
			record.Reason = s.whyQueued(j, now, virtual, shortages)
			if tracked := s.tracked(j); tracked != nil {
				record.Site = strings.Join(tracked.Sites(), ",")
			}
		}
		if record.Real() {
			command := *record.Spec.Command
			command.Env, record.Spec.Command = nil, &command
		}
	}
}

// whyQueued gives the scheduler's reason, unless a plainer one lies in the facts.
func (s *State) whyQueued(j *job, now api.Stamp, virtual protocol.Time, shortages map[need]string) string {
	switch {
	case s.quarantined(j.ID):
		return "it may have crashed an actor, and such jobs enter one at a time"
	case j.Task == 0 && !s.hasScheduler(j.Job):
		return "the grid's present scenario does not have " + string(j.Spec.To)
	case j.Real() && dueTime(j.Job) > now, !j.Real() && j.Spec.Submit > 0 && j.arrival > virtual:
		return "its submit time has not come"
	case j.Real() && s.paused != "":
		return s.paused
	case j.Real():
		n := needOf(j.Job)
		if _, known := shortages[n]; !known {
			shortages[n] = s.shortage(n, now)
		}
		if shortages[n] != "" {
			return shortages[n]
		}
	}
	if tracked := s.tracked(j); tracked != nil && tracked.Why != "" {
		return tracked.Why
	}
	return "its scheduler has not placed it yet"
}

// A need is what a command asks of workers.
type need struct {
	// sites lists the only ones that will do, or is empty.
	sites     string
	nodes     int
	walltime  protocol.Duration
	malleable bool
}

const siteSeparator = " or "

func needOf(j *api.Job) need {
	n := need{strings.Join(j.Spec.Command.Sites, siteSeparator), j.Spec.Nodes, j.Spec.Walltime, j.Resumable()}
	if j.Spec.To.Role() == "batch" {
		n.sites = j.Spec.To.Name()
	}
	return n
}

// shortage says what the workers lack for a need, whatever the actors do, or returns "".
func (s *State) shortage(n need, now api.Stamp) string {
	var available, lasting, occupied int
	var excuse string
	for _, w := range s.workers.list {
		if w.gone || n.sites != "" && !slices.Contains(strings.Split(n.sites, siteSeparator), w.site) {
			continue
		}
		if why := s.whyUnavailable(w, now); why != "" {
			excuse = max(excuse, fmt.Sprintf(": %s takes no jobs because %s", w.machine.Host, why))
			continue
		}
		available += w.machine.Slots
		if w.expires == 0 || n.malleable || n.walltime > 0 && api.Stamp(n.walltime) <= w.expires-now {
			lasting, occupied = lasting+w.machine.Slots, occupied+w.outlived()
		}
	}
	switch {
	case available == 0 && excuse != "":
		return "no worker is available" + excuse
	case available == 0 && n.sites != "":
		return "there is no worker at site " + n.sites
	case available == 0:
		return "no worker has joined; gridstage token --site NAME gives a token for one"
	case available < n.nodes:
		return fmt.Sprintf("it needs %d nodes, and the workers have %d", n.nodes, available)
	case lasting-occupied >= n.nodes:
		return ""
	case lasting >= n.nodes:
		return "too few nodes were left by the jobs of an earlier epoch"
	case n.walltime == 0:
		return "it has no walltime, and the workers have a limited lifetime"
	}
	return "its walltime is longer than the workers have left"
}
