package results

import (
	"iter"
	"time"
)

// SummaryVersion is the version of summary.json that is written, and the newest
// that is read. It also stands for the CSV files beside it. Adding a field or a
// column does not raise it.
const SummaryVersion = 1

// Summary is summary.json. The same scenario gives the same bytes, so nothing
// of the wall clock or the machine belongs here. Times are in seconds.
type Summary struct {
	// Version is SummaryVersion, or 0 in a file of the first release.
	Version int `json:"version"`

	Scenario string `json:"scenario"`
	Seed     uint64 `json:"seed"`
	// Policies names those that had a say, by kind: batch, order, meta and so on.
	Policies map[string]string `json:"policies,omitempty"`
	// Origin is the date of time zero, if a log gives one.
	Origin time.Time `json:"origin,omitzero"`
	// Partial marks a run that was interrupted or failed. Unfinished counts the
	// jobs that it left in the grid, which have no row in jobs.csv.
	Partial    bool `json:"partial"`
	Unfinished int  `json:"unfinished"`
	// StoppedAt is the time of a partial run's last message.
	StoppedAt float64 `json:"stopped_at,omitzero"`

	Sites int `json:"sites"`
	// Nodes counts those that compute.
	Nodes int `json:"nodes"`

	Jobs            int `json:"jobs"`
	Skipped         int `json:"skipped"`
	Succeeded       int `json:"succeeded"`
	Failed          int `json:"failed"`
	WalltimeReached int `json:"walltime_reached"`
	Killed          int `json:"killed"`
	Rejected        int `json:"rejected"`

	// Makespan runs from the first submission to the last end.
	Makespan float64 `json:"makespan"`
	// NodeHours and Utilization count a shared node by the part of it that was held.
	NodeHours   float64   `json:"node_hours"`
	Utilization float64   `json:"utilization"`
	Resources   Resources `json:"resources,omitzero"`

	Means
	// WarmUpJobs counts those that the means leave out for being in a warm-up.
	WarmUpJobs int `json:"warm_up_jobs"`

	// These sum up the protocol.Tally of KOALA's jobs.
	Grows         int     `json:"grows"`
	Shrinks       int     `json:"shrinks"`
	Requeues      int     `json:"requeues"`
	Submissions   int     `json:"submissions"`
	PausedSeconds float64 `json:"paused_seconds"`
	RedoneSeconds float64 `json:"redone_seconds"`

	// Workloads is set if there are several.
	Workloads map[string]WorkloadSummary `json:"workloads,omitempty"`

	Workflows []Workflow `json:"workflows,omitempty"`

	// Recorded is set if a log has start times.
	Recorded *Recorded `json:"recorded,omitempty"`

	Classification *Classification `json:"classification,omitempty"`

	Digest string `json:"digest,omitempty"`
}

// Means are over the jobs that started, after the warm-up of their workload.
type Means struct {
	MeanWait            float64 `json:"mean_wait"`
	MaxWait             float64 `json:"max_wait"`
	MeanResponse        float64 `json:"mean_response"`
	MeanBoundedSlowdown float64 `json:"mean_bounded_slowdown"`
	// Each percentile is the wait of a job, and at most 0.1% above the exact one.
	MedianWait float64 `json:"median_wait"`
	P90Wait    float64 `json:"p90_wait"`
	P99Wait    float64 `json:"p99_wait"`
}

// OverNoJob reports whether no job counts in the means, which are then all 0.
func (m Means) OverNoJob() bool { return m.MeanBoundedSlowdown == 0 } // that of a job is 1 or more

// WorkloadSummary is the part of a Summary that one workload has by itself.
type WorkloadSummary struct {
	Jobs      int     `json:"jobs"`
	Killed    int     `json:"killed"`
	Rejected  int     `json:"rejected"`
	NodeHours float64 `json:"node_hours"`
	Means
}

// Resources says how much of each resource was used. One that no node has is nil.
type Resources struct {
	Cores  *ResourceUse `json:"cores,omitempty"`
	Memory *ResourceUse `json:"memory,omitempty"`
	GPUs   *ResourceUse `json:"gpus,omitempty"`
}

// All yields the resources that nodes have, by their names in a sentence.
func (r Resources) All() iter.Seq2[string, *ResourceUse] {
	return func(yield func(string, *ResourceUse) bool) {
		names := []string{"cores", "memory", "GPUs"}
		for i, use := range []*ResourceUse{r.Cores, r.Memory, r.GPUs} {
			if use != nil && !yield(names[i], use) {
				return
			}
		}
	}
}

// ResourceUse is the use of one resource. Memory is in bytes.
type ResourceUse struct {
	// Total is what all nodes have, and Hours what jobs held multiplied by the time.
	Total       int64   `json:"total"`
	Hours       float64 `json:"hours"`
	Utilization float64 `json:"utilization"`
}
