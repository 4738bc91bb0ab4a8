package dashboard

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// An exposition is Prometheus's text format. The client library would add over a
// millisecond and its protobuf tables to the start of every actor's process.
type exposition struct {
	bytes.Buffer
	name string
}

// family begins a metric, which is a counter if its name says so.
func (x *exposition) family(name, help string) *exposition {
	kind := "gauge"
	x.name = "gridstage_" + name
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(&x.Buffer, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", x.name, help, kind)
	return x
}

// sample adds a value. Labels are names and values in turn.
func (x *exposition) sample(value any, labels ...string) {
	x.WriteString(x.name)
	before := "{"
	for pair := range slices.Chunk(labels, 2) {
		fmt.Fprintf(&x.Buffer, `%s%s="%s"`, before, pair[0], labelEscaper.Replace(strings.ToValidUTF8(pair[1], "?")))
		before = ","
	}
	if len(labels) > 0 {
		x.WriteByte('}')
	}
	fmt.Fprintf(&x.Buffer, " %v\n", value)
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (d *Dashboard) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	s, x := d.state(), new(exposition)
	speed, paused := s.Clock.Speed, 0
	if speed == 0 {
		speed = math.Inf(1)
	}
	if s.Clock.Paused {
		paused = 1
	}
	x.family("virtual_time_seconds", "Virtual time since the grid began.").sample(s.Clock.Time)
	x.family("clock_speed_ratio", "Virtual seconds per wall second.").sample(speed)
	x.family("clock_paused", "1 if the clock is paused.").sample(paused)
	x.family("clock_lag_seconds", "How far the clock is behind its pace, in wall time.").sample(s.Clock.Lag)
	x.family("messages_total", "Messages delivered.").sample(s.Messages)
	x.family("jobs_queued", "Jobs that wait anywhere in the grid.").sample(s.Queued)
	x.family("jobs_running", "Jobs that run.").sample(s.Running)
	x.family("jobs_ended_total", "Jobs that have ended, by final state.")
	for _, state := range []protocol.State{protocol.Succeeded, protocol.Failed, protocol.WalltimeReached, protocol.Killed, protocol.Rejected} {
		x.sample(s.Ended[state], "state", string(state))
	}
	x.family("classes", "Classes of sites in the latest classification.").sample(len(s.Classes))

	perSite := func(name, help string, value func(*siteView) int) {
		x.family(name, help)
		for i := range s.Sites {
			x.sample(value(&s.Sites[i]), "site", s.Sites[i].Name, "domain", s.Sites[i].Domain)
		}
	}
	perSite("site_nodes", "Nodes that compute, with those that are down.", func(v *siteView) int { return v.Nodes })
	perSite("site_nodes_busy", "Nodes that jobs hold.", func(v *siteView) int { return v.Busy })
	perSite("site_nodes_down", "Nodes that have failed.", func(v *siteView) int { return v.Down })
	perSite("site_jobs_queued", "Jobs in the batch system's queue.", func(v *siteView) int { return v.Queued })
	perSite("site_jobs_running", "Jobs that run on the site.", func(v *siteView) int { return v.Running })

	// The reason is a sentence that may change at each heartbeat, and so is no label.
	workers, ready := map[string]int{}, map[string]int{}
	for _, worker := range s.Workers {
		workers[worker.Site]++
		if worker.Unavailable == "" {
			ready[worker.Site]++
		}
	}
	x.family("workers", "Workers of real sites, by whether they take new jobs.")
	for _, site := range slices.Sorted(maps.Keys(workers)) {
		x.sample(ready[site], "site", site, "state", "ready")
		x.sample(workers[site]-ready[site], "site", site, "state", "unavailable")
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = x.WriteTo(w) // the client has gone
}
