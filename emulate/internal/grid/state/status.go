package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// Describe fills in the counts and the workers of a status that lists the sites.
func (s *State) Describe(now api.Stamp, status *api.Status) {
	status.Epoch, status.Paused, status.Submitted = s.epochNumber, s.paused, uint64(s.jobs.lastID)
	status.Queued, status.Running, status.Workers = s.jobs.queued, s.jobs.running, s.workerStatuses(now)
	status.Drained = s.listDrains()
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
				ID: w.id, Site: w.site, Machine: w.machine, Busy: w.busy(), SetAside: w.aside != "",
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
		if record.Slurm != nil {
			record.Inputs = nil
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
	case j.Held():
		return cmp.Or(s.whyHeld(j), "the jobs that it waited for have just ended")
	case j.Real() && s.paused != "":
		return s.paused
	case j.Real():
		n := needOf(j.Job)
		if _, known := shortages[n]; !known {
			shortages[n] = s.shortage(n, needsOf(j.Job), now)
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
	// each describes the needs of a process, unless any slot will do.
	each string
}

const siteSeparator = " or "

func needOf(j *api.Job) need {
	return need{strings.Join(sitesOf(j), siteSeparator), j.Spec.Nodes, j.Spec.Walltime, j.Resumable(), describeNeeds(needsOf(j))}
}

// sitesOf returns the only sites on which a command may run, or nil for any.
func sitesOf(j *api.Job) []string {
	if j.Spec.To.Role() == "batch" {
		return []string{j.Spec.To.Name()}
	}
	return j.Spec.Command.Sites
}

func describeNeeds(needs *protocol.Needs) string {
	if needs == nil {
		return ""
	}
	words := []string{units.Count(needs.Cores, "core")}
	if needs.Memory > 0 {
		words = append(words, api.HumanBytes(needs.Memory)+" of memory")
	}
	if needs.GPUs > 0 {
		words = append(words, units.Count(needs.GPUs, "GPU"))
	}
	for _, feature := range needs.Features {
		switch feature {
		case heedsResources:
		case runsContainers:
			words = append(words, "--containers")
		case runsMPI:
			words = append(words, "MPI")
		default:
			words = append(words, "the feature "+feature)
		}
	}
	if len(words) == 1 {
		return words[0]
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// shortage says what the workers lack for a need, whatever the actors do, or returns "".
func (s *State) shortage(n need, needs *protocol.Needs, now api.Stamp) string {
	var workers, available, lasting, occupied int
	var excuse, outdated string
	for _, w := range s.workers.list {
		if w.gone || n.sites != "" && !slices.Contains(strings.Split(n.sites, siteSeparator), w.site) {
			continue
		}
		if why := s.whyUnavailable(w, now); why != "" {
			excuse = max(excuse, fmt.Sprintf(": %s takes no jobs because %s", w.machine.Host, why))
			continue
		}
		if w.machine.Level < api.LevelResources && needs != nil && slices.Contains(needs.Features, heedsResources) {
			outdated = fmt.Sprintf(", and a release that heeds that; upgrade the worker on %s", w.machine.Host)
		}
		room := w.room(needs, protocol.Resources{})
		workers, available = workers+1, available+room
		if w.expires == 0 || n.malleable || n.walltime > 0 && api.Stamp(n.walltime) <= w.expires-now {
			lasting, occupied = lasting+room, occupied+room-w.room(needs, w.outlived())
		}
	}
	switch {
	case workers == 0 && excuse != "":
		return "no worker is available" + excuse
	case workers == 0 && n.sites != "":
		return "there is no worker at site " + n.sites
	case workers == 0 && s.workers.anyJoined:
		return "no worker is left; the job runs when one joins"
	case workers == 0:
		return "no worker has joined; gridstage token --site NAME gives a token for one"
	case available == 0:
		return "no available worker has " + n.each + cmp.Or(outdated, excuse)
	case available < n.nodes && needs != nil:
		return fmt.Sprintf("it needs %d times %s, and the workers have room for %d", n.nodes, n.each, available)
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
