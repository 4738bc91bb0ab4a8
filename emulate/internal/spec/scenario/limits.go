package scenario

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Limit has the keys of protocol.Limit.
type Limit struct {
	yamldoc.Place
	protocol.Limit
	// Name is only for --set to find the limit by.
	Name string `yaml:"name"`
	// These hide the message's fields, to take a hint and a unit.
	Cores  int         `yaml:"cores" hint:"cpu cpus"`
	Memory MemoryBound `yaml:"memory" hint:"mem"`
}

// MemoryBound is a size, or -1 to allow none.
type MemoryBound units.Bytes

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *MemoryBound) UnmarshalText(text []byte) error {
	if string(text) == "-1" {
		*b = -1
		return nil
	}
	return (*units.Bytes)(b).UnmarshalText(text)
}

var boundKeys = []string{"jobs", "nodes", "cores", "memory", "gpus", "submitted", "walltime"}

func (l *Limit) check() error {
	switch {
	case !slices.ContainsFunc(boundKeys, l.Has):
		return l.At("").Errorf("the limit bounds nothing; give it one of %s", strings.Join(boundKeys, ", "))
	case min(l.Jobs, l.Nodes, l.Cores, l.GPUs, l.Submitted) < -1:
		return l.At("").Errorf("a bound is a positive number, 0 for no bound, or -1 to allow none")
	case l.Per == "":
		return nil
	}
	return oneOf(l.At("per"), "scope of a limit", string(l.Per), string(protocol.PerJob), string(protocol.PerUser), string(protocol.PerAccount))
}

// noteIdleLimits names the limits on a partition that no site has. They are no fault,
// since a dump of Slurm's accounts keeps those of partitions that are gone.
func (s *Scenario) noteIdleLimits() {
	known, noted := partitionNames(s.Sites), map[string]bool{"": true}
	for _, site := range s.Sites {
		for i := range site.Batch.Limits {
			l := &site.Batch.Limits[i]
			if known != nil && !noted[l.Partition] && !slices.Contains(known, l.Partition) {
				noted[l.Partition] = true
				s.note(l.At("partition"), "the limit holds back no job: %s", badinput.Unknown("partition", l.Partition, known))
			}
		}
	}
}

// bounds returns the limit's amounts, in the order of boundKeys.
func (l *Limit) bounds() []int64 {
	return []int64{int64(l.Jobs), int64(l.Nodes), int64(l.Cores), int64(l.Memory), int64(l.GPUs), int64(l.Submitted), int64(l.Walltime)}
}

// noteZeroBounds names the first bound that is written as 0, which may be meant to allow none.
func (s *Scenario) noteZeroBounds() {
	for _, site := range s.Sites {
		for i := range site.Batch.Limits {
			l := &site.Batch.Limits[i]
			for j, bound := range l.bounds() {
				key := boundKeys[j]
				if bound == 0 && l.Has(key) {
					s.note(l.At(key), "%s: 0 sets no bound; to allow no job, write jobs: -1", key)
					return
				}
			}
		}
	}
}

// noteUnstatedResources names the first bound on cores, and the first on memory, at a
// site whose nodes do not say how much they have.
func (s *Scenario) noteUnstatedResources() {
	noted := map[string]bool{}
	for _, site := range s.Sites {
		check := func(l *Limit, key string, bounded bool, states func(protocol.NodeGroup) bool) {
			if !bounded || noted[key] || site.Cluster != nil && slices.ContainsFunc(site.Cluster.Groups, states) {
				return
			}
			noted[key] = true
			s.note(l.At(key), "site %s does not state the %s of its nodes, so a job that takes whole nodes there counts as using none", site.Name, key)
		}
		for i := range site.Batch.Limits {
			l := &site.Batch.Limits[i]
			check(l, "cores", l.Cores != 0, func(g protocol.NodeGroup) bool { return g.Cores != 0 })
			check(l, "memory", l.Memory != 0, func(g protocol.NodeGroup) bool { return g.Memory != 0 })
		}
	}
}

// noteUnlimitedKoala tells a scenario with limits and with jobs for KOALA that the two do not meet.
func (s *Scenario) noteUnlimitedKoala() {
	if !s.SubmitsTo(protocol.Koala) {
		return
	}
	for _, site := range s.Sites {
		if len(site.Batch.Limits) > 0 {
			s.note(site.Batch.Limits[0].At(""), "limits do not bind KOALA's jobs, which claim their nodes past the queue")
			return
		}
	}
}
