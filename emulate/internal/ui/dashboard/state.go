package dashboard

import (
	"maps"
	"math"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A state is a copy of what the page and the metrics show. Times are in seconds.
type state struct {
	Name  string    `json:"name"`
	Clock clockView `json:"clock"`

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
	s.Messages = d.stream.total
	d.mu.Unlock()

	pace := d.config.Pacer.Pace()
	s.Name = d.config.Scenario.Name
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
		Running: g.running, Queued: len(g.jobs) - g.running,
		Ended: maps.Clone(g.ended), Queues: map[string]int{}, Batch: g.classified.Batch,
		Sites: make([]siteView, len(g.sites)), Jobs: []jobView{}, Classes: []classView{}, Workers: []Worker{},
	}
	for i, site := range g.sites {
		s.Sites[i] = siteView{
			Name: site.name, Domain: g.domain(site), Policy: site.policy, Real: site.real,
			Nodes: site.nodes.Len(), Busy: site.busy, Down: site.down.Len(),
			Running: site.running, Queued: g.queues[protocol.BatchAddress(site.name)],
		}
	}
	for at, n := range g.queues {
		if !isBatch(at) {
			s.Queues[at.Role()] += n
		}
	}
	for e := g.open.Front(); e != nil && len(s.Jobs) < listedJobs; e = e.Next() {
		s.Jobs = append(s.Jobs, e.Value.(*job).view())
	}
	for _, j := range slices.Backward(g.recent) {
		s.Jobs = append(s.Jobs, j)
	}
	for _, class := range g.classified.Classes {
		s.Classes = append(s.Classes, classView{class.Sites, class.Used})
	}
	return s
}

func (j *job) view() jobView {
	v := jobView{ID: j.id, State: "QUEUED", At: j.at, Nodes: j.nodes, Submit: j.submit.Seconds(), Why: j.why}
	if j.running {
		v.State, v.Nodes = "RUNNING", 0
		for _, h := range j.held {
			v.Nodes += h.nodes.Len()
		}
	}
	return v
}
