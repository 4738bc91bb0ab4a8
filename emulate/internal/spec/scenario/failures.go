package scenario

import (
	"fmt"
	"math/rand/v2"

	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// maxFailures bounds the failures that a scenario may expect to draw, since each is
// planned before the run begins.
const maxFailures = 200_000

// Failures says how often nodes fail, or names a file of their failures.
type Failures struct {
	yamldoc.Place
	// File is a table of failures. Package load writes it out as events.
	File string `yaml:"file"`
	// Site is empty for all sites.
	Site string `yaml:"site"`
	// Whole makes all the nodes of a site fail together, and not each by itself.
	Whole bool `yaml:"whole"`
	// MTBF is the mean time from a repair to the next failure.
	MTBF   protocol.Duration `yaml:"mtbf"`
	Repair protocol.Duration `yaml:"repair" hint:"mttr"`
	// Until is the time from which nothing more fails.
	Until protocol.Time `yaml:"until"`
}

// checkFailures draws the failures of each entry, and gives them to the sites.
func (s *Scenario) checkFailures() error {
	var expected float64
	for i := range s.Failures {
		f := &s.Failures[i]
		if err := f.check(); err != nil {
			return err
		}
		sites := s.Sites
		if f.Has("site") {
			site, err := s.site(f.At("site"), f.Site)
			if err != nil {
				return err
			}
			sites = []*Site{site}
		}
		for _, site := range sites {
			expected += float64(f.parts(site)) * f.Until.Seconds() / f.MTBF.Seconds()
		}
		if expected > maxFailures {
			return f.At("mtbf").Errorf("that makes up to %.0f failures, and a run takes at most %d; raise mtbf or lower until", expected, maxFailures)
		}
		for _, site := range sites {
			luck := seed.Rand(s.Seed, fmt.Sprintf("failures %d %s", i, site.Name))
			site.Failures = append(site.Failures, f.draw(site, luck)...)
		}
	}
	return nil
}

func (f *Failures) check() error {
	switch {
	case f.Has("file"):
		return f.At("file").Errorf("a file of failures stands alone, as in {file: outages.csv}; give other keys an entry of their own")
	case f.MTBF == 0:
		return f.At("mtbf").Errorf("failures need a file, or a positive mean time between them, such as mtbf: 30d")
	case f.Repair == 0:
		return f.At("repair").Errorf("failures need a positive time to repair them, such as repair: 4h")
	case f.Until == 0:
		return f.At("until").Errorf("failures need a time up to which they are drawn, such as until: 365d")
	}
	return nil
}

// parts counts the things at a site that fail independently.
func (f *Failures) parts(site *Site) int {
	if f.Whole {
		return 1
	}
	return site.Computing().Len()
}

// draw returns a site's failures in order of time, so a later Until only adds some.
// Faults strike the site as one Poisson process, each at a random part. One that strikes
// a part under repair does nothing, which leaves each part an exponential time of work.
func (f *Failures) draw(site *Site, luck *rand.Rand) (failures []protocol.Failure) {
	all, parts := site.Computing(), f.parts(site)
	meanGap := f.MTBF.Seconds() / float64(parts)
	repairedAt := map[int]protocol.Time{}
	for seconds := 0.0; ; {
		seconds += float64(meanGap * seed.Exponential(luck))
		if seconds >= f.Until.Seconds() {
			return failures
		}
		at, part := protocol.Time(protocol.Seconds(seconds)), luck.IntN(parts)
		if at < repairedAt[part] {
			continue
		}
		failure := protocol.Failure{Nodes: all, At: at, Until: at.Add(f.Repair)}
		if !f.Whole {
			failure.Nodes = protocol.NodeRange(all[0][0]+part, 1)
		}
		failures, repairedAt[part] = append(failures, failure), failure.Until
	}
}
