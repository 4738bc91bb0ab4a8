package worker

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// threadVariables tell the usual libraries how many threads to start.
var threadVariables = []string{
	"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
	"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "JULIA_NUM_THREADS",
}

// environment returns the variables of a job that runs on the machine itself.
func (p *part) environment() []string {
	self, _ := os.Executable() // a job that needs it will say so
	return slices.Concat([]string{"PATH=" + defaultPath}, p.variables(p.gpus()), []string{"GRIDSTAGE_BIN=" + self})
}

// variables returns those that a job also has in an image, given the names by which it
// knows its GPUs. They include none of the worker's own. Of two equal keys the later holds.
func (p *part) variables(gpus []string) []string {
	cores := strconv.Itoa(p.cores())
	defaults := []string{"HOME=" + p.workDir(), "TMPDIR=" + p.tempDir()}
	if p.task.Cores > 0 { // a job that names no cores may count on the whole machine
		for _, name := range threadVariables {
			defaults = append(defaults, name+"="+cores)
		}
	}
	facts := []string{
		"GRIDSTAGE_JOB=" + p.id.Job.String(),
		"GRIDSTAGE_ATTEMPT=" + strconv.Itoa(p.id.Attempt),
		"GRIDSTAGE_SITE=" + p.worker.Token.Site,
		"GRIDSTAGE_RANK=" + strconv.Itoa(p.id.Rank),
		"GRIDSTAGE_SIZE=" + strconv.Itoa(len(p.task.Peers)),
		"GRIDSTAGE_PEERS=" + strings.Join(p.task.Peers, ","),
		"GRIDSTAGE_CORES=" + cores,
	}
	if p.task.Memory > 0 {
		facts = append(facts, "GRIDSTAGE_MEMORY="+strconv.FormatInt(p.task.Memory, 10))
	}
	if len(gpus) > 0 {
		facts = append(facts, "CUDA_VISIBLE_DEVICES="+strings.Join(gpus, ","))
	} else if p.worker.HideGPUs {
		defaults = append(defaults, "CUDA_VISIBLE_DEVICES=") // they are other jobs'
	}
	return slices.Concat(defaults, p.worker.Env, p.task.Command.Env, p.malleableEnv(), facts)
}

// pathIn returns the PATH that a process with these variables has.
func pathIn(env []string) (path string) {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			path = value
		}
	}
	return path
}

func (p *part) cores() int { return min(max(p.task.Cores, 1), p.worker.Slots) }

// gpus returns the names that the job's GPUs have on this machine.
func (p *part) gpus() (names []string) {
	for i, name := range p.worker.GPUs {
		if slices.Contains(p.task.GPUs, i) {
			names = append(names, name)
		}
	}
	return names
}
