package workload

import (
	"cmp"

	"github.com/gridstage/gridstage/protocol"
)

// Usage is what a user consumed in one stretch of time before a window.
type Usage struct {
	protocol.PastUsage
	// Partition is nil unless partitions are sites.
	Partition *Partition
}

// A usageTable sums core-seconds by terms and by age.
type usageTable struct {
	// keys holds those of sums in the order in which they came.
	keys []usageKey
	sums map[usageKey]float64
}

type usageKey struct {
	user, account, qos, site string
	// age is the middle of the stretch.
	age protocol.Duration
}

// add counts the time for which a job ran, between two ages. Stretches last an hour,
// or a sixteenth of their age if that is longer, so that a year needs about 120.
func (t *usageTable) add(e *Entry, newest, oldest protocol.Duration) {
	if e.Job.Terms == nil {
		return
	}
	if t.sums == nil {
		t.sums = map[usageKey]float64{}
	}
	terms, cores := e.Job.Terms, float64(cmp.Or(e.cpus, e.width))
	for begin := protocol.Duration(0); begin < oldest; {
		end := begin + max(protocol.Hour, begin/16)
		overlap := min(end, oldest) - max(begin, newest)
		if overlap > 0 {
			key := usageKey{terms.User, terms.Account, terms.QOS, e.site, (begin + end) / 2}
			if _, known := t.sums[key]; !known {
				t.keys = append(t.keys, key)
			}
			// The product is rounded by float64, so that arm64 fuses it with no sum.
			t.sums[key] += float64(cores * overlap.Seconds())
		}
		begin = end
	}
}

func (t *usageTable) list(partitions map[string]*Partition) (all []Usage) {
	for _, key := range t.keys {
		past := protocol.PastUsage{User: key.user, Account: key.account, QOS: key.qos, CoreSeconds: t.sums[key], Age: key.age}
		all = append(all, Usage{past, partitions[key.site]})
	}
	return all
}
