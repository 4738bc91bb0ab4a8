package change

import (
	"io"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// FuzzScript reads any text as a script. It must be rejected with a reason, or ask for
// amounts that make sense.
func FuzzScript(f *testing.F) {
	f.Add("#!/bin/sh\n#SBATCH -N 2-4 -n 3 --mincpus=5 -J 'a b' # c\n#SBATCH -a 1-9:2%3 -d afterok:1_[2-3]?singleton\n")
	f.Add("#!/bin/sh\n#SBATCH -G 4 --gpus-per-node=a100:2 --mem-per-gpu=1G --ntasks-per-gpu=2 -w n[1-2]\n#GRIDSTAGE --runtime=1-2\n")
	f.Add("#!/bin/sh\n#SBATCH -J \"a\\")
	f.Fuzz(func(t *testing.T, text string) {
		var complaints strings.Builder
		c := &command.Call{Name: "sbatch", Stdin: strings.NewReader(text), Stdout: io.Discard, Stderr: &complaints}
		script, options, err := readSbatch(c)
		if options.Has("nodefile") || strings.Contains(options.Last("nodelist"), "/") {
			t.Skip("it names a file to read")
		}
		var job standin.Submission
		if err == nil {
			_, err = script.emulation(c)
		}
		if err == nil {
			job.Shape, err = shapeOf(c, options)
		}
		if err == nil {
			err = readLists(&job, options)
		}
		if _, silent := err.(command.Exit); silent && complaints.Len() == 0 { //nolint:errorlint // none is wrapped
			t.Errorf("it ends with %v, and no reason", err)
		}
		least := min(job.Nodes, job.MaxNodes, job.Tasks, job.TasksPerNode, job.CPUsPerTask, job.GPUs, job.GPUsPerNode, job.GPUsPerTask)
		if err == nil && (least < 0 || job.Memory < 0 || job.MaxNodes > 0 && job.MaxNodes < job.Nodes) {
			t.Errorf("it asks for %+v", job.Shape)
		}
	})
}
