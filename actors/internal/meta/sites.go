package meta

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/protocol"
)

type site struct {
	protocol.SiteInfo
	rank int
	// plain says that free is all there is to know of the site's state. It then never has
	// fewer nodes than neverTaken, which settles most offers of a large grid.
	plain      bool
	neverTaken int
	batch      protocol.Address
	// free is the site's last forecast, less the tasks sent since.
	free timeline.Paged
	// counts says that free is in use.
	counts bool
	// workload is the last answer of meta.load, which holds for one instant or until free changes.
	workload workload
	// shared takes the place of free on a site with a Cluster.
	shared *sharedSite
	// forecasts says that the site has given a forecast.
	forecasts bool
	// outdated says that it is among the metascheduler's outdated sites. If it has an
	// outlook, that holds, and the next forecast needs no inquiry.
	outdated bool
	outlook  *tidings.Outlook
	// estimates is protocol.MetaConfig.Estimates.
	estimates bool
	// followed says that the site tells us its load, and gives tasks back. Load is nil
	// until it first has.
	followed bool
	load     *protocol.Load
	// cached counts the workers that have each input, by its key.
	cached map[string]int
	// fetches are the tasks that will come here with their inputs, in the order in which
	// they began.
	fetches []*fetch
	// assigned gathers the tasks of one dispatch, and why is the reason for all of them.
	assigned []assignment
	why      string
}

func byRank(a, b *site) int { return cmp.Compare(a.rank, b.rank) }

// addSite adds a site, or updates one that is known.
func (m *meta) addSite(ctx actors.Context, info protocol.SiteInfo) {
	if s := m.byBatch[protocol.BatchAddress(info.Name)]; s != nil {
		s.SiteInfo, s.shared, s.workload = info, newSharedSite(info.Cluster), workload{}
		if s.shared != nil { // its forecast is of other nodes
			s.plain = false
			m.outdate(s, nil)
		}
		return
	}
	s := &site{SiteInfo: info, rank: len(m.sites), batch: protocol.BatchAddress(info.Name), followed: info.Real || m.config.Resubmit}
	s.shared, s.estimates = newSharedSite(info.Cluster), m.config.Estimates
	m.sites, m.byBatch[s.batch] = append(m.sites, s), s
	m.outdate(s, nil)
	if s.followed {
		ctx.Send(s.batch, &protocol.Follow{})
		m.unanswered++
	}
}

// outdate has a site's forecast renewed before the next decision: from an outlook, or
// by an inquiry if that is nil.
func (m *meta) outdate(s *site, outlook *tidings.Outlook) {
	if !s.outdated {
		m.outdated = append(m.outdated, s)
	}
	s.outdated, s.outlook = true, outlook
}

// noteLoad gives the stranded tasks another try if the site's nodes have changed.
func (m *meta) noteLoad(ctx actors.Context, s *site, load *protocol.Load) {
	if s.load == nil {
		m.unanswered--
	}
	if s.load == nil || !lease.Equal(s.load.Working, load.Working) || !slices.Equal(s.load.Down, load.Down) {
		m.tasks = slices.Concat(m.stranded.drain(), m.tasks)
	}
	s.load = load
	m.unbalanced = m.unbalanced || s.Real
	if len(m.tasks) > 0 || m.couldRebalance() {
		ctx.Settle(actors.GridLevel)
	}
}

// suits reports whether the site is of the kind that the task needs: commands
// run on real sites, and nothing else does.
func (s *site) suits(task *protocol.Job) bool {
	if task.Command == nil {
		return !s.Real
	}
	return s.Real && (task.Command.Sites == nil || slices.Contains(task.Command.Sites, s.Name))
}

// holds reports whether the site has enough nodes for a task that it suits. A site
// that we follow must have them working now.
func (s *site) holds(task *protocol.Job, now protocol.Time) bool {
	switch {
	case !s.followed:
		return s.largeEnough(task)
	case s.shared != nil:
		return s.shared.holds(task, s.load, now)
	}
	return slots.Holds(s.load.Working, task, now)
}

// largeEnough reports whether the site could hold a task with all its nodes idle.
func (s *site) largeEnough(task *protocol.Job) bool {
	if s.shared == nil {
		return s.Nodes >= task.Nodes
	}
	_, _, refusal := s.Cluster.Resolve(*task)
	return refusal == nil
}

func (s *site) noteForecast(now protocol.Time, forecast *protocol.Forecast) {
	s.forecasts, s.counts, s.workload = true, len(forecast.Steps) > 0, workload{}
	s.free.Reset(slices.Clone(forecast.Steps))
	s.plain = s.counts && s.shared == nil && !s.followed
	if s.shared != nil {
		s.shared.foresee(now, forecast)
	} else if s.plain {
		s.neverTaken = slices.MinFunc(forecast.Steps, func(a, b protocol.Step) int { return cmp.Compare(a.Free, b.Free) }).Free
	}
	s.reserveFetches(now)
}

// forecastFrom returns what the site of an outlook would answer to an inquiry now.
func forecastFrom(outlook *tidings.Outlook, now protocol.Time) *protocol.Forecast {
	var free timeline.Paged
	free.Reset(slices.Clone(outlook.Steps))
	free.Advance(now)
	for _, queued := range outlook.Queue {
		free.Reserve(queued.Nodes, queued.Duration)
	}
	return &protocol.Forecast{Steps: free.Profile()}
}

// completion predicts when a task that the site holds would end there, if it can start
// no sooner than ready.
func (s *site) completion(task *protocol.Job, now, ready protocol.Time) protocol.Time {
	d := s.duration(task)
	if s.shared != nil {
		return s.shared.offer(task, d, now, ready)
	}
	if !s.counts {
		return protocol.Never
	}
	s.free.Advance(now)
	if ready > now {
		later := slices.Clone(s.free.Profile())
		later.Advance(ready)
		return later.Earliest(slots.Count(task), d).Add(d)
	}
	return s.free.Earliest(slots.Count(task), d).Add(d)
}

// earliest returns when a plain site has some nodes free for a time.
func (s *site) earliest(nodes int, d protocol.Duration, now protocol.Time) protocol.Time {
	if nodes <= s.neverTaken {
		return now
	}
	s.free.Advance(now)
	return s.free.Earliest(nodes, d)
}

// reserve counts in the forecast the task whose completion was predicted last.
func (s *site) reserve(task *protocol.Job, completion protocol.Time) {
	s.workload = workload{}
	switch {
	case completion == protocol.Never:
	case s.shared != nil:
		s.shared.takeOffered()
	default:
		s.free.Take(completion.Add(-s.duration(task)), completion, slots.Count(task))
		s.neverTaken -= slots.Count(task)
	}
}

// duration is not cut at the walltime: a slow site must not look good for killing a
// task early. It is positive, so that even an empty task waits for nodes.
func (s *site) duration(task *protocol.Job) protocol.Duration {
	d := task.Duration(task.Nodes, s.Speed)
	if s.estimates {
		d = cmp.Or(task.Walltime, d)
	}
	return max(d+s.fetchTime(task), protocol.Microsecond)
}
