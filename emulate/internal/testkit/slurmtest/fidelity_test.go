package slurmtest_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// A job is the last attempt of one, with the time of its first submission.
type job struct {
	attempt
	// name is the same in every run of the workload.
	name string
}

func (r recording) jobs(t *testing.T) (jobs []job) {
	for _, a := range r.attempts(t) {
		_, task, _ := strings.Cut(a["JobID"], "_")
		name := a["JobName"] + "_" + task
		if i := slices.IndexFunc(jobs, func(j job) bool { return j.name == name }); i >= 0 {
			a["Submit"], jobs[i].attempt = jobs[i].attempt["Submit"], a
		} else {
			jobs = append(jobs, job{a, name})
		}
	}
	return jobs
}

// waits are in seconds, by the name of the job.
type waits map[string]float64

func recordedWaits(jobs []job) waits {
	w := waits{}
	for _, j := range jobs {
		if j.started() {
			w[j.name] = j.date("Start").Sub(j.date("Submit")).Seconds()
		}
	}
	return w
}

// blindedLog leaves out all that Slurm decided: each job seems to have started at once.
func blindedLog(jobs []job) string {
	columns := slices.DeleteFunc(slices.Sorted(maps.Keys(jobs[0].attempt)), func(column string) bool {
		return slices.Contains([]string{"JobIDRaw", "Eligible", "NodeList", "Priority", "Flags", "Reason", "SubmitLine"}, column)
	})
	columns = append(columns, "SubmitLine")
	lines := []string{strings.Join(columns, "|")}
	for _, j := range jobs {
		row := maps.Clone(j.attempt)
		row["Start"], row["End"] = "None", row["Submit"]
		if j.started() {
			row["Start"], row["End"] = row["Submit"], j.date("Submit").Add(j.date("End").Sub(j.date("Start"))).Format(dateLayout)
		}
		var cells []string
		for _, column := range columns {
			cells = append(cells, row[column])
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (r recording) predict(t *testing.T, jobs []job) waits {
	log := gridtest.Write(t, "log.sacct", blindedLog(jobs))
	out := gridtest.Run(t, r.load(t, fmt.Sprintf("workloads: [{file: %q}]", log)), engine.Options{Processes: 1})
	w := waits{}
	for _, j := range jobs {
		if !j.started() {
			continue
		}
		row := out.Job(t, j.attempt["JobID"])
		if row.Time("starting_time") < 0 {
			t.Fatalf("%s: Slurm started job %s, and we did not", r.name(), j.attempt["JobID"])
		}
		w[j.name] = row.Time("starting_time").Sub(row.Time("submission_time")).Seconds()
	}
	return w
}

func (w waits) mean() (mean float64) {
	for _, wait := range w {
		mean += wait / float64(len(w))
	}
	return mean
}

// distance returns the mean difference between the waits of the jobs that both have.
func (w waits) distance(other waits) float64 {
	differences := waits{}
	for name, wait := range w {
		if theirs, ok := other[name]; ok {
			differences[name] = math.Abs(wait - theirs)
		}
	}
	return differences.mean()
}

// checkFidelity bounds two means over the recordings: how far off the mean wait is, and the error
// of a job's start over Slurm's own. That is its distance from another run of the workload, or
// a tenth of the mean wait if the two agree better by luck.
func checkFidelity(t *testing.T, recordings []recording) {
	var waitError, startRatio float64
	recorded := map[recording]waits{}
	for _, r := range recordings {
		recorded[r] = recordedWaits(r.jobs(t))
	}
	for _, r := range recordings {
		slurm, ours, repeats := recorded[r], r.predict(t, r.jobs(t)), waits{}
		for _, other := range recordings {
			if other != r && other[:len(other)-1] == r[:len(r)-1] {
				repeats[other.name()] = slurm.distance(recorded[other])
			}
		}
		off, own := ours.mean()/slurm.mean()-1, max(repeats.mean(), slurm.mean()/10)
		t.Logf("%-18s mean wait %5.1f s, ours %+3.0f%%; start error %4.1f s, Slurm's own %4.1f s", r.name(), slurm.mean(), 100*off, slurm.distance(ours), own)
		waitError += math.Abs(off) / float64(len(recordings))
		startRatio += slurm.distance(ours) / own / float64(len(recordings))
	}
	t.Logf("the mean wait is %.1f%% off, and the start error is %.2f times Slurm's own", 100*waitError, startRatio)
	if waitError > 0.1 || startRatio > 1.25 {
		t.Error("want at most 10% and 1.25 times")
	}
}

// The policy was written with these recordings at hand.
func TestFidelity(t *testing.T) {
	checkFidelity(t, recordingsIn(t, gridtest.Shared(t, "data/slurm/runs")))
}

// These recordings played no part in writing it.
func TestFidelityOnOtherWorkloads(t *testing.T) { checkFidelity(t, recordingsIn(t, "testdata/runs")) }
