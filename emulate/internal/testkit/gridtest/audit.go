package gridtest

import (
	"fmt"
	"strconv"

	"github.com/gridstage/gridstage/protocol"
)

// audit checks what no schedule may do, whatever the policy.
func (o *Output) audit() error {
	if o.Summary.Jobs != len(o.Jobs) || o.Summary.Unfinished > 0 && !o.Summary.Partial {
		return fmt.Errorf("jobs.csv has %d rows, and the summary is %+v", len(o.Jobs), o.Summary)
	}
	spans := o.spansByJob()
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

func (o *Output) spansByJob() map[protocol.JobID][]Row {
	spans := map[protocol.JobID][]Row{}
	for _, span := range o.Allocations {
		spans[span.ID()] = append(spans[span.ID()], span)
	}
	return spans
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
