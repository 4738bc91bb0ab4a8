package change

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/calendar"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/getopt"
)

const (
	defaultNice = 100
	highestNice = 1<<31 - 3
)

var (
	memoryOptions = []string{"mem", "mem-per-cpu", "mem-per-gpu"}
	countOptions  = []string{
		"ntasks", "cpus-per-task", "ntasks-per-node", "mincpus", "cpus-per-gpu", "ntasks-per-gpu", "ntasks-per-core", "threads-per-core",
	}
	// numberOptions may be zero. Only the --wait of srun has a value.
	numberOptions = []string{"wait-all-nodes", "relative", "jobid", "wait"}
	mailTypes     = strings.Fields("none begin end fail requeue all invalid_depend stage_out array_tasks " +
		"time_limit time_limit_90 time_limit_80 time_limit_50")
	hints         = []string{"compute_bound", "memory_bound", "multithread", "nomultithread"}
	distributions = []string{"", "*", "block", "cyclic", "fcyclic", "plane", "arbitrary", "pack", "nopack"}
)

// checkValues fails at the first value that is malformed. Slurm does so even if a later
// one overrides it. After this check, the readers of package form cannot fail.
func checkValues(c *command.Call, options command.Given) error {
	for _, o := range options {
		if err := checkValue(c, o); err != nil {
			return err
		}
	}
	return nil
}

func checkValue(c *command.Call, o getopt.Given) error {
	n, isNumber := form.Number(o.Value)
	switch {
	case slices.Contains(countOptions, o.Name) && (!isNumber || n == 0),
		slices.Contains(numberOptions, o.Name) && !isNumber && (o.Name != "wait" || o.HasValue):
		return c.Failf(`Invalid numeric value "%s" for --%s.`, o.Value, o.Name)
	case o.Name == "nodes":
		return checkNodes(c, o.Value)
	case o.Name == "nice" && max(nice(o.Value), -nice(o.Value)) > highestNice:
		return failOption(c, "Invalid --nice value, out of range (+/- %d)", highestNice)
	case o.Name == "hint" && !slices.Contains(hints, strings.ToLower(o.Value)):
		return c.Failf(`unrecognized --hint argument "%s", see --hint=help`, o.Value)
	case o.Name == "begin" || o.Name == "deadline":
		_, err := calendar.Parse(o.Value, 0, calendar.Future)
		if err == nil {
			return nil
		}
		if o.Value != "" {
			c.Linef("%v", err)
		}
	case wellFormed(o):
		return nil
	}
	return failOption(c, "Invalid --%s specification", o.Name)
}

func checkNodes(c *command.Call, text string) error {
	least, most, ok := form.NodeRange(text)
	switch {
	case !ok:
		return failOption(c, `"%s" is not a valid node count`, text)
	case most < least:
		return failOption(c, "Maximum node count %d is less than minimum node count %d", most, least)
	}
	return nil
}

func wellFormed(o getopt.Given) (ok bool) {
	word := strings.ToLower(o.Value)
	switch o.Name {
	case "time", "time-min":
		_, ok = form.Limit(word)
	case "mem", "mem-per-cpu", "mem-per-gpu", "tmp":
		_, ok = form.Memory(word)
	case "signal":
		_, ok = form.Warning(word)
	case "immediate", "kill-on-bad-exit":
		_, ok = form.Number(word)
		return ok || !o.HasValue
	case "exclusive":
		return slices.Contains([]string{"", "exclusive", "user", "mcs"}, word)
	case "open-mode":
		return strings.HasPrefix(word, "a") || strings.HasPrefix(word, "t")
	case "kill-on-invalid-dep":
		return word == "yes" || word == "no"
	case "mail-type":
		return slices.ContainsFunc(strings.Split(word, ","), func(kind string) bool { return slices.Contains(mailTypes, kind) })
	case "distribution":
		return slices.Contains(distributions, nodeDistribution(word))
	default:
		return true
	}
	return ok
}

// nodeDistribution returns the part of a --distribution that is about nodes.
func nodeDistribution(text string) string {
	if end := strings.IndexAny(text, ":,="); end >= 0 {
		text = text[:end]
	}
	return strings.ToLower(text)
}

// nice reads a value of --nice. Like Slurm, it takes a word for 0.
func nice(text string) int {
	if text == "" {
		return defaultNice
	}
	n, _ := strconv.Atoi(text)
	return n
}

// count returns the value of an option that takes a number, or 0 if it was not given.
func count(options command.Given, name string) int {
	n, _ := form.Number(options.Last(name))
	return n
}

// bytesOf is count for an amount of memory.
func bytesOf(options command.Given, name string) int64 {
	bytes, _ := form.Memory(options.Last(name))
	return bytes
}

// merge returns the options from all three sources, the weakest first. The ways to ask for
// memory exclude each other, but one that the user wrote replaces one from a variable.
func merge(c *command.Call, directives, variables, line command.Given) (command.Given, error) {
	ways := func(options command.Given) (n int) {
		for _, name := range memoryOptions {
			if options.Has(name) {
				n++
			}
		}
		return n
	}
	written := slices.Concat(directives, line)
	switch {
	case ways(written) > 1:
		return nil, c.Fatalf("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")
	case ways(written) == 1:
		kept := written.Latest(memoryOptions...)
		variables = variables.Without(slices.DeleteFunc(slices.Clone(memoryOptions), func(name string) bool { return name == kept })...)
	case ways(variables) > 1:
		return nil, c.Fatalf("SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive.")
	}
	return slices.Concat(directives, variables, line), nil
}

// vet refuses or notes the options, and the values of options, that are not modelled.
func vet(c *command.Call, syntax command.Syntax, options command.Given) error {
	if strings.EqualFold(options.Last("mail-type"), "none") {
		options = options.Without("mail-type")
	}
	exclusive, distribution := strings.ToLower(options.Last("exclusive")), nodeDistribution(options.Last("distribution"))
	switch {
	case exclusive == "user" || exclusive == "mcs":
		return command.Unsupported("--exclusive=" + exclusive)
	case distribution == "plane" || distribution == "arbitrary":
		return command.Unsupported("--distribution=" + distribution)
	case count(options, "threads-per-core") > 1:
		return command.Unsupported("--threads-per-core above 1")
	case bytesOf(options, "tmp") > 0:
		return command.Unsupported("--tmp above 0")
	case options.Has("mpi") && options.Last("mpi") != "none":
		return command.Unsupported("--mpi=" + options.Last("mpi"))
	}
	return syntax.Vet(c, options)
}
