package builtin

import (
	"github.com/gridstage/gridstage/actors/internal/classify"
	"github.com/gridstage/gridstage/protocol"
)

// Classify sorts sites into classes as the built-in classifier does by the paper's
// method, for some tasks to come. Give each pair its sites and its counts of tasks and
// accidents; Classify fills in the rest. With an alpha of 0, two sites are compatible
// if they share a task and have never differed.
func Classify(sites []string, pairs []protocol.Pair, tasks int, alpha float64) [][]string {
	return classify.Compared(sites, pairs, tasks, alpha)
}
