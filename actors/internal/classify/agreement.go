package classify

import (
	"math"
	"sort"
)

// coincidence is the probability below which an agreement is not put down to
// luck. It is small because 1,000 sites make half a million pairs.
const coincidence = 1e-6

// convincingAgreement returns the least number of tasks on which, by Equation 1,
// no pair that has differed would agree but by coincidence. It is math.MaxInt
// if the method does not go by agreement, or if no pair has differed.
//
// Equation 2 asks a pair's own history how seldom its sites might differ, and
// so needs nine tasks in ten to be shared for ever. This asks the other pairs
// instead. It assumes that no two sites differ much more seldom than the pair
// that is seen to differ least.
func (a *application) convincingAgreement(q *question) int {
	if !q.Parts.Agreement {
		return math.MaxInt
	}
	var differing []counts
	longest := 0
	for pair := range pairsOf(q.sites) {
		c := *a.pair(pair[0], pair[1])
		if c.accidents > 0 {
			differing = append(differing, c)
		} else {
			longest = max(longest, c.shared)
		}
	}
	if differing == nil {
		return math.MaxInt
	}
	// The search ends beyond the longest agreement, which then convinces nobody.
	tasks := 1
	for _, c := range differing {
		convinces := func(more int) bool {
			return evidence{unseen: tasks + more, accidents: c.accidents, shared: c.shared}.p() < coincidence
		}
		if !convinces(0) {
			tasks += sort.Search(longest+1-tasks, convinces)
		}
	}
	return tasks
}
