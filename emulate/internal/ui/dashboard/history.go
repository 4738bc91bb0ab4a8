package dashboard

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// keptSamples bounds a history. It is even.
const keptSamples = 480

// A history holds the load and the queues since time 0. The longer it grows, the
// further apart its samples are.
type history struct {
	samples []sample
	// spacing is the least time between two samples, and due that of the next.
	spacing protocol.Duration
	due     protocol.Time
	// instant is that of the last message.
	instant protocol.Time
}

// A sample is the grid as it was at the end of an instant. Its time is in seconds.
type sample struct {
	Time    float64 `json:"time"`
	Nodes   int     `json:"nodes"`
	Busy    int     `json:"busy"`
	Down    int     `json:"down"`
	Running int     `json:"running"`
	Queued  int     `json:"queued"`
}

// advance is called before the grid follows a message of a time.
func (h *history) advance(now protocol.Time, g *grid) {
	if now > h.instant && now >= h.due {
		if len(h.samples) == keptSamples {
			for i := range keptSamples / 2 {
				h.samples[i] = h.samples[2*i]
			}
			h.samples, h.spacing = h.samples[:keptSamples/2], h.instant.Sub(0)/(keptSamples/2)
		}
		h.samples, h.due = append(h.samples, g.sample(h.instant)), now.Add(h.spacing)
	}
	h.instant = now
}

// upToNow returns a copy of the samples, and one of the last instant.
func (h *history) upToNow(g *grid) []sample {
	return append(slices.Clip(h.samples), g.sample(h.instant))
}

func (g *grid) sample(at protocol.Time) sample {
	s := sample{Time: at.Seconds(), Running: g.jobs.Running(), Queued: g.jobs.Len() - g.jobs.Running()}
	for _, site := range g.jobs.Sites() {
		view := g.viewSite(site)
		s.Nodes, s.Busy, s.Down = s.Nodes+view.Nodes, s.Busy+view.Busy, s.Down+view.Down
	}
	return s
}
