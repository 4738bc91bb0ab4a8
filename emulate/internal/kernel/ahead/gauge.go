package ahead

import "time"

const (
	// Of every gaugePeriod messages, gaugeSample are timed.
	gaugePeriod = 1 << 15
	gaugeSample = 256
	// sharingCost is what a message must take for one more core to make up for the
	// second ordering and the hand-over.
	sharingCost = 2500 * time.Nanosecond
	// longestTimed keeps one page of jobs, or one pause of the process, from deciding.
	longestTimed = 50 * time.Microsecond
)

// A gauge finds out whether the actors' work is heavy enough to share among cores.
type gauge struct {
	cores int
	heavy bool

	untilDue, timed int
	spent           time.Duration
}

func (g *gauge) count(messages int) { g.untilDue -= messages }

// isDue reports whether the next step should be timed.
func (g *gauge) isDue() bool { return g.untilDue < 0 }

// add notes how long the messages of a step have taken.
func (g *gauge) add(messages int, took time.Duration) {
	g.timed += messages
	g.spent += min(took, time.Duration(messages)*longestTimed)
	if g.timed >= gaugeSample {
		heavy := g.spent*time.Duration(g.cores-1) >= time.Duration(g.timed)*sharingCost
		*g = gauge{cores: g.cores, heavy: heavy, untilDue: gaugePeriod}
	}
}
