package workload

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// Filter matches the jobs that meet all its conditions. A zero sets none.
type Filter struct {
	Users      []string `yaml:"users"`
	Accounts   []string `yaml:"accounts"`
	Partitions []string `yaml:"partitions"`
	QOS        []string `yaml:"qos"`
	// A width is in the log's unit: nodes, or processors.
	MinWidth   int               `yaml:"min_width"`
	MaxWidth   int               `yaml:"max_width"`
	MinRuntime protocol.Duration `yaml:"min_runtime"`
	MaxRuntime protocol.Duration `yaml:"max_runtime"`
	// MinGPUs is for each node.
	MinGPUs int `yaml:"min_gpus"`
}

// Move sends the jobs that match its filter to another partition.
type Move struct {
	Filter
	To string `yaml:"to"`
}

// apply reports whether it has moved the job.
func (m *Move) apply(e *Entry) bool {
	if m == nil || !m.matches(e) {
		return false
	}
	terms := e.terms()
	terms.Partition = m.To
	e.Job.Terms = &terms
	return true
}

func (f *Filter) matches(e *Entry) bool {
	terms := e.terms()
	among := func(names []string, name string) bool { return names == nil || slices.Contains(names, name) }
	hasGPUs := f.MinGPUs == 0 || e.Job.Needs != nil && e.Job.Needs.GPUs >= f.MinGPUs
	return hasGPUs && among(f.Users, terms.User) && among(f.Accounts, terms.Account) &&
		among(f.Partitions, terms.Partition) && among(f.QOS, terms.QOS) &&
		within(e.width, f.MinWidth, f.MaxWidth) && within(e.Job.Runtime, f.MinRuntime, f.MaxRuntime)
}

func within[T ~int | ~int64](value, least, most T) bool {
	return value >= least && (most == 0 || value <= most)
}

// strangers returns the names in the filter, which may be nil, that none of some terms has.
func (f *Filter) strangers(seen map[*protocol.Terms]bool) (unknown []string) {
	if f == nil {
		return nil
	}
	known := map[string]bool{}
	for terms := range seen {
		if terms != nil {
			known["user "+terms.User], known["account "+terms.Account] = true, true
			known["partition "+terms.Partition], known["QOS "+terms.QOS] = true, true
		}
	}
	check := func(what string, names []string) {
		for _, name := range names {
			if !known[what+name] {
				unknown = append(unknown, what+name)
			}
		}
	}
	check("user ", f.Users)
	check("account ", f.Accounts)
	check("partition ", f.Partitions)
	check("QOS ", f.QOS)
	return unknown
}
