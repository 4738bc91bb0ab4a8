package meta

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/timeline"
	"github.com/gridstage/gridstage/actors/internal/lease"
	"github.com/gridstage/gridstage/actors/internal/slots"
	"github.com/gridstage/gridstage/protocol"
)

type site struct {
	protocol.SiteInfo
	rank  int
	batch protocol.Address
	// free is the site's last forecast, less the tasks sent since.
	free timeline.Profile
	// shared takes the place of free on a site with a Cluster.
	shared *sharedSite
	// forecasts says that the site has given a forecast.
	forecasts bool
	// estimates is protocol.MetaConfig.Estimates.
	estimates bool
	// followed says that the site tells us its load, and gives tasks back. Load is nil
	// until it first has.
	followed bool
	load     *protocol.Load
	// cached counts the workers that have each input, by its key.
	cached map[string]int
	// submit gathers the tasks of one dispatch.
	submit *protocol.Submit
}

func byRank(a, b *site) int { return cmp.Compare(a.rank, b.rank) }

// addSite adds a site, or updates one that is known.
func (m *meta) addSite(ctx actors.Context, info protocol.SiteInfo) {
	if s := m.byBatch[protocol.BatchAddress(info.Name)]; s != nil {
		s.SiteInfo, s.shared = info, newSharedSite(info.Cluster)
		if s.shared != nil { // its forecast is of other nodes
			m.outdate(s)
		}
		return
	}
	s := &site{SiteInfo: info, rank: len(m.sites), batch: protocol.BatchAddress(info.Name), followed: info.Real || m.config.Resubmit}
	s.shared, s.estimates = newSharedSite(info.Cluster), m.config.Estimates
	m.sites, m.outdated = append(m.sites, s), append(m.outdated, s)
	m.byBatch[s.batch] = s
	if s.followed {
		ctx.Send(s.batch, &protocol.Follow{})
		m.unanswered++
	}
}

// outdate has a site asked for a new forecast before the next decision.
func (m *meta) outdate(s *site) {
	if !slices.Contains(m.outdated, s) {
		m.outdated = append(m.outdated, s)
	}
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
	s.forecasts, s.free = true, slices.Clone(forecast.Steps)
	if s.shared != nil {
		s.shared.foresee(now, forecast)
	}
}

// completion predicts when a task that the site holds would end there, if it can start
// no sooner than ready.
func (s *site) completion(task *protocol.Job, now, ready protocol.Time) protocol.Time {
	d := s.duration(task)
	if s.shared != nil {
		return s.shared.offer(task, d, now, ready)
	}
	if s.free != nil {
		s.free.Advance(now)
	}
	free := s.free
	if free != nil && ready > now {
		free = slices.Clone(free)
		free.Advance(ready)
	}
	return free.Earliest(slots.Count(task), d).Add(d)
}

// book counts in the forecast the task whose completion was predicted last.
func (s *site) book(task *protocol.Job, completion protocol.Time) {
	switch {
	case completion == protocol.Never:
	case s.shared != nil:
		s.shared.takeOffered()
	default:
		s.free.Take(completion.Add(-s.duration(task)), completion, slots.Count(task))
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
