package gridtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// auditRequests checks a schedule against what the scenario's jobs ask for, which
// the output files do not say: features, partitions, dependencies and throttles.
func (o *Output) auditRequests(s *scenario.Scenario) error {
	clusters := map[string]*protocol.Cluster{}
	for _, site := range s.Sites {
		if site.Cluster != nil {
			clusters[site.Name] = site.Cluster
		}
	}
	if len(clusters) == 0 && !s.HoldsJobs() {
		return nil
	}
	rows, spans := map[protocol.JobID]Row{}, o.spansByJob()
	for _, row := range o.Jobs {
		rows[row.ID()] = row
	}
	type array struct {
		id       protocol.JobID
		throttle int
	}
	arrays := map[array][]Row{}
	for _, feed := range s.Feeds() {
		for job, err := range feed.Jobs {
			if err != nil {
				return err
			}
			row := rows[job.ID]
			if row["starting_time"] == "" {
				continue
			}
			fault := holdFault(&job, row, rows)
			for _, span := range spans[job.ID] {
				fault = cmp.Or(fault, placeFault(&job, row["partition"], span, clusters[span["site"]]))
			}
			if hold := job.Hold; hold != nil && hold.Throttle > 0 {
				key := array{hold.Array, hold.Throttle}
				arrays[key] = append(arrays[key], row)
			}
			if fault != "" {
				return fmt.Errorf("job %s %s", job.ID, fault)
			}
		}
	}
	for a, jobs := range arrays {
		if most := mostAtOnce(jobs); most > a.throttle {
			return fmt.Errorf("array %s runs %d jobs at once, past its throttle of %d", a.id, most, a.throttle)
		}
	}
	return nil
}

// holdFault says which condition did not hold when a job started, or returns "".
func holdFault(job *protocol.Job, row Row, rows map[protocol.JobID]Row) string {
	hold, start := job.Hold, row.Time("starting_time")
	if hold == nil {
		return ""
	}
	if start < hold.Until {
		return fmt.Sprintf("starts before %v", hold.Until)
	}
	for _, id := range slices.Concat(hold.After, hold.AfterAny) {
		if rows[id] == nil || start < rows[id].Time("finish_time").Add(hold.Delay) {
			return fmt.Sprintf("does not wait for %s", id)
		}
	}
	for _, id := range hold.After {
		if rows[id]["success"] != "1" {
			return fmt.Sprintf("runs although %s did not succeed", id)
		}
	}
	return ""
}

// placeFault says why the nodes of a span do not suit a job, or returns "".
func placeFault(job *protocol.Job, partition string, span Row, cluster *protocol.Cluster) string {
	if cluster == nil {
		return ""
	}
	nodes, _ := units.ParseNodes(span["node_ids"]) // auditNodes checks it
	for i := range cluster.Partitions {
		if p := &cluster.Partitions[i]; p.Name == partition && nodes.Minus(p.Nodes).Len() > 0 {
			return "runs outside its partition"
		}
	}
	for _, group := range cluster.Groups {
		if job.Needs == nil || nodes.Intersect(group.Nodes).Len() == 0 {
			continue
		}
		if group.GPUs < job.Needs.GPUs {
			return "lacks GPUs in group " + group.Name
		}
		offered := func(feature string) bool { return slices.Contains(group.Features, feature) }
		for _, alternatives := range job.Needs.Features {
			if !slices.ContainsFunc(strings.Split(alternatives, "|"), offered) {
				return "lacks the feature " + alternatives + " in group " + group.Name
			}
		}
	}
	return ""
}

// mostAtOnce returns the largest number of the jobs that run at one time.
func mostAtOnce(jobs []Row) (most int) {
	var starts, ends []protocol.Time
	for _, job := range jobs {
		starts, ends = append(starts, job.Time("starting_time")), append(ends, job.Time("finish_time"))
	}
	slices.Sort(starts)
	slices.Sort(ends)
	for i, start := range starts {
		ended, _ := slices.BinarySearch(ends, start+1)
		most = max(most, i+1-ended)
	}
	return most
}
