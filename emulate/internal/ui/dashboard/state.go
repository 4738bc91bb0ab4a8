package dashboard

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// A state is a copy of what the page and the metrics show. Times are in seconds.
type state struct {
	Name  string    `json:"name"`
	Clock clockView `json:"clock"`
	// Over says that the run has ended, and TakesEvents that it is a standing grid.
	Over        bool `json:"over"`
	TakesEvents bool `json:"takes_events"`

	Messages uint64                 `json:"messages"`
	Running  int                    `json:"running"`
	Queued   int                    `json:"queued"`
	Ended    map[protocol.State]int `json:"ended"`
	// Queues counts the jobs that wait at grid schedulers, by role.
	Queues map[string]int `json:"queues"`
	Sites  []siteView     `json:"sites"`
	// Jobs are the oldest in the grid, and then those that ended last.
	Jobs []jobView `json:"jobs"`

	Batch   string      `json:"batch"`
	Classes []classView `json:"classes"`
	Workers []Worker    `json:"workers"`
}

type clockView struct {
	Time float64 `json:"time"`
	// Speed is 0 for max, since JSON has no infinity.
	Speed  float64 `json:"speed"`
	Paused bool    `json:"paused"`
	Lag    float64 `json:"lag"`
	MaxLag float64 `json:"max_lag"`
}

type siteView struct {
	Name    string `json:"name"`
	Domain  string `json:"domain"`
	Policy  string `json:"policy"`
	Real    bool   `json:"real"`
	Nodes   int    `json:"nodes"`
	Busy    int    `json:"busy"`
	Down    int    `json:"down"`
	Running int    `json:"running"`
	Queued  int    `json:"queued"`
}

type jobView struct {
	ID     protocol.JobID   `json:"id"`
	State  string           `json:"state"`
	At     protocol.Address `json:"at"`
	Nodes  int              `json:"nodes"`
	Submit float64          `json:"submit"`
	Why    string           `json:"why"`
}

type classView struct {
	Sites []string `json:"sites"`
	Used  bool     `json:"used"`
}

const listedJobs = 200

func (d *Dashboard) state() *state {
	d.mu.Lock()
	s := d.grid.state()
	s.Messages, s.Over = d.stream.total, d.over
	d.mu.Unlock()

	pace := d.config.Pace()
	s.Name, s.TakesEvents = d.config.Scenario.Name, d.config.Inject != nil
	s.Clock = clockView{Time: pace.Time.Seconds(), Paused: pace.Paused, Lag: pace.Lag.Seconds(), MaxLag: pace.MaxLag.Seconds()}
	if !math.IsInf(pace.Speed, 1) {
		s.Clock.Speed = pace.Speed
	}
	if d.config.Workers != nil {
		s.Workers = append(s.Workers, d.config.Workers()...)
	}
	return s
}

// state leaves no list nil, so that JSON has none as null.
func (g *grid) state() *state {
	s := &state{
		Running: g.jobs.Running(), Queued: g.jobs.Len() - g.jobs.Running(),
		Ended: maps.Clone(g.ended), Queues: map[string]int{}, Batch: g.classified.Batch,
		Sites: []siteView{}, Jobs: []jobView{}, Classes: []classView{}, Workers: []Worker{},
	}
	for _, site := range g.jobs.Sites() {
		s.Sites = append(s.Sites, g.viewSite(site))
	}
	for at, n := range g.jobs.Queued() {
		if at.Role() != "batch" {
			s.Queues[at.Role()] += n
		}
	}
	for job := range g.jobs.Jobs() {
		if len(s.Jobs) == listedJobs {
			break
		}
		s.Jobs = append(s.Jobs, viewJob(job))
	}
	for _, j := range slices.Backward(g.recent) {
		s.Jobs = append(s.Jobs, j)
	}
	for _, class := range g.classified.Classes {
		s.Classes = append(s.Classes, classView{class.Sites, class.Used})
	}
	return s
}

func (g *grid) viewSite(site *jobstate.Site) siteView {
	v := siteView{
		Name: site.Name, Domain: cmp.Or(g.domains[site.Name], site.Name), Policy: site.Policy, Real: site.Real,
		Nodes: site.Nodes.Len(), Busy: site.Busy(), Down: site.Down.Len(), Queued: g.jobs.Queued()[protocol.BatchAddress(site.Name)],
	}
	if site.Real { // a worker's slots leave with it
		v.Nodes, v.Down = v.Nodes-v.Down, 0
	}
	for job := range site.Holders() {
		if job.Phase == jobstate.Running {
			v.Running++
		}
	}
	return v
}

func viewJob(job *jobstate.Job) jobView {
	v := jobView{ID: job.ID, State: "QUEUED", At: job.At, Nodes: job.Nodes, Submit: job.Submit.Seconds(), Why: job.Why}
	if job.Phase == jobstate.Running {
		v.State, v.Nodes = "RUNNING", job.Width()
	}
	return v
}
