package gridtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// audit checks what no schedule may do, whatever the policy.
func (o *Output) audit() error {
	if o.Summary.Jobs != len(o.Jobs) || o.Summary.Unfinished > 0 && !o.Summary.Partial {
		return fmt.Errorf("jobs.csv has %d rows, and the summary is %+v", len(o.Jobs), o.Summary)
	}
	spans := map[protocol.JobID][]Row{}
	for _, span := range o.Allocations {
		spans[span.ID()] = append(spans[span.ID()], span)
	}
	seen := map[protocol.JobID]bool{}
	for _, job := range o.Jobs {
		id := job.ID()
		if seen[id] {
			return fmt.Errorf("job %s has two rows", id)
		}
		seen[id] = true
		if job["starting_time"] == "" {
			continue
		}
		submit, start, finish := job.Time("submission_time"), job.Time("starting_time"), job.Time("finish_time")
		if submit > start || start > finish {
			return fmt.Errorf("job %s is submitted at %v, starts at %v and ends at %v", id, submit, start, finish)
		}
		if start < finish && (len(heldAt(spans[id], start)) == 0 || len(heldAt(spans[id], finish-1)) == 0) {
			return fmt.Errorf("job %s holds no nodes at its start or its end", id)
		}
	}
	return o.auditNodes()
}

// heldAt counts by site the nodes that spans hold at a time.
func heldAt(spans []Row, at protocol.Time) map[string]int {
	sites := map[string]int{}
	for _, span := range spans {
		if span.Time("start") <= at && at < span.Time("end") {
			n, _ := strconv.Atoi(span["nodes"]) // auditNodes checks it
			sites[span["site"]] += n
		}
	}
	return sites
}

// auditNodes goes node by node, so that it does not rely on the operations on
// sets that the batch system uses.
func (o *Output) auditNodes() error {
	type timed struct {
		Row
		start, end protocol.Time
	}
	order := make([]timed, len(o.Allocations))
	for i, span := range o.Allocations {
		order[i] = timed{span, span.Time("start"), span.Time("end")}
	}
	slices.SortStableFunc(order, func(a, b timed) int { return cmp.Compare(a.start, b.start) })
	busyUntil := map[int]protocol.Time{}
	for _, span := range order {
		nodes, err := units.ParseNodes(span.Row["node_ids"])
		if err != nil || strconv.Itoa(nodes.Len()) != span.Row["nodes"] || span.end < span.start {
			return fmt.Errorf("a span of job %s is malformed: %v", span.ID(), span.Row)
		}
		for _, r := range nodes {
			for node := r[0]; node <= r[1] && span.start < span.end; node++ {
				if busyUntil[node] > span.start {
					return fmt.Errorf("job %s takes the busy node %d at %v", span.ID(), node, span.start)
				}
				busyUntil[node] = span.end
			}
		}
	}
	return nil
}
