package workload

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

// SubmitOption is an option of sbatch, srun or salloc, by its long name without dashes.
type SubmitOption struct{ Name, Value string }

var (
	// schedulingOptions are those that bear on when and where a job runs.
	schedulingOptions = []string{
		"account", "array", "begin", "constraint", "cpus-per-task", "dependency", "exclusive", "gpus", "gpus-per-node", "gres",
		"mem", "mem-per-cpu", "nice", "nodes", "ntasks", "ntasks-per-node", "partition", "qos", "time",
	}
	shortOptions = map[byte]string{
		'A': "account", 'a': "array", 'b': "begin", 'C': "constraint", 'c': "cpus-per-task", 'd': "dependency",
		'G': "gpus", 'N': "nodes", 'n': "ntasks", 'p': "partition", 'q': "qos", 't': "time",
		'F': "nodefile", 'L': "licenses", 'w': "nodelist", 'x': "exclude",
	}
	// unmodelledOptions bear on scheduling too, and are ignored.
	unmodelledOptions = []string{
		"contiguous", "deadline", "exclude", "gpus-per-task", "licenses", "mem-per-gpu", "nodefile", "nodelist", "prefer", "reservation", "switches", "time-min",
	}
	// bareOptions take no value, or only one after an equals sign.
	bareOptions = []string{
		"contiguous", "exclusive", "get-user-env", "hold", "ignore-pbs", "immediate", "kill-on-bad-exit", "label", "nice", "no-kill",
		"no-requeue", "no-shell", "overcommit", "overlap", "oversubscribe", "parsable", "preserve-env", "propagate", "pty", "quiet",
		"reboot", "requeue", "spread-job", "test-only", "unbuffered", "use-min-nodes", "verbose", "wait", "x11",
	}
)

// bareLetters are the short options that take no value.
const bareLetters = "EHIKOQWXZklsuv"

func isSubmitCommand(line string) bool {
	program, _, _ := strings.Cut(line, " ")
	return slices.Contains([]string{"sbatch", "srun", "salloc", "scrontab"}, path.Base(program))
}

// SubmitOptions returns the options in sacct's SubmitLine that bear on scheduling.
func SubmitOptions(line string) []SubmitOption {
	return slices.DeleteFunc(slices.Collect(optionsOf(line)), func(o SubmitOption) bool { return !slices.Contains(schedulingOptions, o.Name) })
}

// optionsOf yields the options of a command line. Slurm records the line without its
// quotes, so nothing is known after --wrap, and the script ends the options as well.
func optionsOf(line string) iter.Seq[SubmitOption] {
	return func(yield func(SubmitOption) bool) {
		_, rest := cutWord(line)
		for {
			var word string
			word, rest = cutWord(rest)
			option, needsValue := optionOf(word)
			if option.Name == "" || option.Name == "wrap" {
				return
			}
			if needsValue && !strings.HasPrefix(rest, "-") {
				option.Value, rest = cutWord(rest)
			}
			option.Value = strings.Trim(option.Value, `"'`)
			if !yield(option) {
				return
			}
		}
	}
}

func cutWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return word, strings.TrimLeft(rest, " ")
}

// optionOf reads --name=value, --name, -Xvalue or -X. Any other word has no name.
func optionOf(word string) (option SubmitOption, needsValue bool) {
	long, isLong := strings.CutPrefix(word, "--")
	if isLong {
		name, value, hasValue := strings.Cut(long, "=")
		name = fullName(name)
		return SubmitOption{name, value}, !hasValue && !slices.Contains(bareOptions, name)
	}
	if len(word) < 2 || word[0] != '-' {
		return SubmitOption{}, false
	}
	option = SubmitOption{Name: word[:2], Value: word[2:]}
	if name, known := shortOptions[word[1]]; known {
		option.Name = name
	}
	return option, option.Value == "" && !strings.Contains(bareLetters, word[1:2])
}

// fullName returns the option that a long name stands for, as depend does for
// dependency. Slurm takes any beginning that only one option has.
func fullName(name string) string {
	if name == "tasks-per-node" {
		return "ntasks-per-node"
	}
	full, matches := "", 0
	for _, options := range [][]string{schedulingOptions, unmodelledOptions, bareOptions} {
		for _, option := range options {
			if option == name {
				return name
			}
			if option != full && strings.HasPrefix(option, name) {
				full, matches = option, matches+1
			}
		}
	}
	if matches == 1 {
		return full
	}
	return name
}

// submitOptions is what we use of a SubmitLine. A value that Slurm would have refused counts as none.
type submitOptions struct {
	line                                 string
	dependency, array, begin, constraint string
	exclusive                            bool
	// ignored holds the names of its unmodelled options.
	ignored []string
	// tasks and tasksPerNode say whether the line counts its tasks in that way.
	tasks, tasksPerNode bool

	maxNodes, taskCPUs, gpus, nodeGPUs, nice int
	nodeMemory, cpuMemory                    int64
}

func (o *submitOptions) read(line string) {
	if line == o.line {
		return // the tasks of an array have the same
	}
	*o = submitOptions{line: line}
	for option := range optionsOf(line) {
		o.set(option.Name, option.Value)
	}
}

func (o *submitOptions) set(name, value string) {
	switch name {
	case "dependency":
		o.dependency = value
	case "array":
		o.array = value
	case "begin":
		o.begin = value
	case "constraint":
		o.constraint = value
	case "exclusive":
		o.exclusive = value == "" // with a value, it keeps out only other users' jobs
	case "ntasks":
		o.tasks = true
	case "ntasks-per-node":
		o.tasksPerNode = true
	case "nodes":
		o.maxNodes, _ = parseCount(value[strings.LastIndexByte(value, '-')+1:])
	case "cpus-per-task":
		o.taskCPUs, _ = parseCount(value)
	case "gpus":
		o.gpus, _ = gpusIn("gpu:" + value)
	case "gpus-per-node":
		o.nodeGPUs, _ = gpusIn("gpu:" + value)
	case "gres":
		o.nodeGPUs, _ = gpusIn(value)
	case "mem":
		var err error
		o.nodeMemory, err = parseSlurmMemory(value)
		o.exclusive = o.exclusive || err == nil && o.nodeMemory == 0 // 0 asks for all of it
	case "mem-per-cpu":
		o.cpuMemory, _ = parseSlurmMemory(value)
	case "nice":
		o.nice = niceOf(value)
	default:
		if slices.Contains(unmodelledOptions, name) {
			o.ignored = append(o.ignored, name)
		}
	}
}

func niceOf(value string) int {
	const byDefault = "100"
	nice, err := strconv.ParseInt(cmp.Or(value, byDefault), 10, 32)
	if err != nil {
		return 0
	}
	return int(nice)
}

// parseCount reads a count in plain digits. It returns 0 and false for anything else.
func parseCount(text string) (int, bool) {
	if !isDigits(text) {
		return 0, false
	}
	n, err := strconv.Atoi(text)
	if err != nil || n > units.MaxNodes {
		return 0, false
	}
	return n, true
}
