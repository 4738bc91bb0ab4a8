package change

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/step"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// A crew makes the tasks of a step: their environments, their input and their output.
type crew struct {
	*launcher
	id     standin.StepID
	layout step.Layout
	launch standin.Launch
	// files are those that the tasks write, by path. They stay open until srun exits.
	files map[string]*os.File
}

func (l *launcher) tasks(id standin.StepID, layout step.Layout) (tasks []step.Task, err error) {
	launch, err := launchOf(l.Call, l.options)
	if err != nil {
		return nil, err
	}
	w := crew{l, id, layout, launch, map[string]*os.File{}}
	shared, terminal := w.stepEnvironment(), l.terminal()
	for n, node := range layout {
		for local, rank := range node.Ranks {
			// In a batch job the tasks stay in the script's group, which the grid ends as one.
			t := step.Task{Rank: rank, Node: node.Name, Args: l.program, Dir: launch.Dir, Alone: l.own && terminal == nil}
			t.Env = w.taskEnvironment(shared, n, local)
			t.Stdout, err = w.output("stdout", launch.Output, l.Stdout, t, n)
			if err != nil {
				return nil, err
			}
			t.Stderr, err = w.output("stderr", cmp.Or(launch.Error, launch.Output), l.Stderr, t, n)
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, t)
		}
	}
	if terminal != nil {
		tasks[0].Stdin = terminal
		return tasks, nil
	}
	return tasks, w.giveInput(tasks)
}

// terminal returns the one that --pty hands to the first task, or nil.
func (l *launcher) terminal() *os.File {
	if !l.options.Has("pty") {
		return nil
	}
	if file, ok := l.Stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	l.Errorf("ioctl(TIOCGWINSZ): Inappropriate ioctl for device")
	l.Errorf("Not using a pseudo-terminal, disregarding --pty option")
	return nil
}

func (w crew) stepEnvironment() environment {
	e := exported(w.Call, w.options.Last("export"))
	if w.Getenv("SLURM_JOB_ID") != strconv.Itoa(int(w.id.Job)) {
		e.add(slices.DeleteFunc(slices.Clone(w.job.Variables), func(entry string) bool { return strings.HasPrefix(entry, "SLURM_MEM_") })...)
		e.setOrigin(w.job.Job.Detail.Request.SubmitDir)
	}
	e.echo(w.line.Without("gpus", "gpus-per-node", "gpus-per-task"))
	var counts []int
	for _, node := range w.layout {
		counts = append(counts, len(node.Ranks))
	}
	e.set(w.id.Number, "SLURM_STEP_ID", "SLURM_STEPID")
	e.set(slurmconf.HostList(w.layout.Names()), "SLURM_STEP_NODELIST")
	e.set(len(w.layout), "SLURM_STEP_NUM_NODES")
	e.set(w.layout.Tasks(), "SLURM_STEP_NUM_TASKS")
	e.set(slurmsite.RunLengths(counts), "SLURM_STEP_TASKS_PER_NODE")
	e.set("127.0.0.1", "SLURM_LAUNCH_NODE_IPADDR", "SLURM_SRUN_COMM_HOST")
	e.set(fmt.Sprintf("%04o", w.launch.Umask), "SLURM_UMASK")
	if !w.options.Has("preserve-env") {
		e.set(len(w.layout), "SLURM_NNODES")
		e.set(w.layout.Tasks(), "SLURM_NTASKS", "SLURM_NPROCS")
		e.set(slurmsite.RunLengths(counts), "SLURM_TASKS_PER_NODE")
	}
	if w.line.Has("job-name") {
		e.set(w.line.Last("job-name"), "SLURM_JOB_NAME")
	}
	return e
}

// taskEnvironment returns that of a task, which is the local one of its node.
func (w crew) taskEnvironment(shared environment, n, local int) []string {
	e, node := maps.Clone(shared), w.layout[n]
	e.set(node.Ranks[local], "SLURM_PROCID")
	e.set(local, "SLURM_LOCALID")
	e.set(n, "SLURM_NODEID")
	e.set(node.Name, "SLURMD_NODENAME")
	e.set(node.CPUs, "SLURM_CPUS_ON_NODE")
	e.set(commas(node.Ranks), "SLURM_GTIDS")
	gpus, _, _ := form.GPUs(cmp.Or(w.options.Last("gpus-per-task"), "0"))
	if all := strings.Split(e["CUDA_VISIBLE_DEVICES"], ","); gpus > 0 && (local+1)*gpus <= len(all) {
		e.set(strings.Join(all[local*gpus:(local+1)*gpus], ","), "CUDA_VISIBLE_DEVICES")
	}
	return e.list()
}

func commas(numbers []int) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, ",")
}

// reaches reports whether a value of --input, --output or --error connects a task with srun's
// own stream, and else whether it names a file. A number picks one task.
func reaches(pattern string, rank int) (connected, isFile bool) {
	if picked, ok := form.Number(pattern); ok {
		return picked == rank, false
	}
	all := pattern == "" || strings.EqualFold(pattern, "all")
	return all, !all
}

// output returns where a task writes.
func (w crew) output(stream, pattern string, own io.Writer, t step.Task, node int) (io.Writer, error) {
	connected, isFile := reaches(pattern, t.Rank)
	if !connected && !isFile {
		return io.Discard, nil
	}
	if isFile {
		path := w.path(pattern, t, node)
		if w.files[path] == nil {
			flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
			if !w.launch.Append {
				flags |= os.O_TRUNC
			}
			file, err := os.OpenFile(path, flags, 0o666)
			if err != nil {
				return nil, w.Failf("Could not open %s file: %s", stream, step.Capitalized(errors.Unwrap(err).Error()))
			}
			w.files[path] = file
		}
		own = w.files[path]
	}
	if w.options.Has("label") {
		return step.Label(own, fmt.Sprintf("%*d: ", len(strconv.Itoa(w.layout.Tasks()-1)), t.Rank)), nil
	}
	return own, nil
}

func (w crew) giveInput(tasks []step.Task) (err error) {
	var readers []*step.Task
	for i := range tasks {
		t := &tasks[i]
		connected, isFile := reaches(w.launch.Input, t.Rank)
		if connected {
			readers = append(readers, t)
		} else if isFile {
			t.Stdin, err = os.Open(w.path(w.launch.Input, *t, slices.Index(w.layout.Names(), t.Node)))
			if err != nil {
				return err
			}
		}
	}
	if len(readers) == 0 {
		return nil
	}
	copies, err := step.Broadcast(w.Stdin, len(readers))
	for i, stream := range copies {
		readers[i].Stdin = stream
	}
	return err
}

// path returns the file that a pattern stands for in a task.
func (w crew) path(pattern string, t step.Task, node int) string {
	path := slurmsite.Expand(pattern, &w.job.Job, slurmsite.Task{Step: w.id.Number, Rank: t.Rank, NodeID: node, Node: t.Node})
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.launch.Dir, path)
}
