package change

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// An environment holds variables by their names.
type environment map[string]string

// add sets variables that are written NAME=VALUE.
func (e environment) add(entries ...string) {
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok {
			e[name] = value
		}
	}
}

// set gives variables one value.
func (e environment) set(value any, names ...string) {
	for _, name := range names {
		e[name] = fmt.Sprint(value)
	}
}

// list returns the variables in the form of os.Environ.
func (e environment) list() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

// exportItem matches an item of --export. Quotes protect its commas, and are kept.
var exportItem = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^,])+`) })

// exported returns what a value of --export hands on of the caller's environment. Slurm's
// own variables always go along.
func exported(c *command.Call, list string) environment {
	items := exportItem().FindAllString(list, -1)
	all := list == "" || slices.ContainsFunc(items, func(item string) bool { return strings.EqualFold(item, "all") })
	e := environment{}
	for _, entry := range c.Environ {
		name, _, _ := strings.Cut(entry, "=")
		if all || strings.HasPrefix(name, "SLURM_") || slices.Contains(items, name) {
			e.add(entry)
		}
	}
	e.add(items...)
	return e
}

// echoedOptions are those whose value a job finds in a variable, as it was written.
var echoedOptions = []command.Variable{
	{Name: "SLURM_CPUS_PER_GPU", Option: "cpus-per-gpu"},
	{Name: "SLURM_CPUS_PER_TASK", Option: "cpus-per-task"},
	{Name: "SLURM_DISTRIBUTION", Option: "distribution"},
	{Name: "SLURM_GPUS", Option: "gpus"},
	{Name: "SLURM_GPUS_PER_NODE", Option: "gpus-per-node"},
	{Name: "SLURM_GPUS_PER_TASK", Option: "gpus-per-task"},
	{Name: "SLURM_NTASKS_PER_CORE", Option: "ntasks-per-core"},
	{Name: "SLURM_NTASKS_PER_GPU", Option: "ntasks-per-gpu"},
	{Name: "SLURM_NTASKS_PER_NODE", Option: "ntasks-per-node"},
	{Name: "SLURM_THREADS_PER_CORE", Option: "threads-per-core"},
}

// echo sets the variables of echoedOptions.
func (e environment) echo(options command.Given) {
	for _, v := range echoedOptions {
		if options.Has(v.Option) {
			e[v.Name] = options.Last(v.Option)
		}
	}
}

// setOrigin says where a job was submitted.
func (e environment) setOrigin(dir string) {
	e["SLURM_SUBMIT_DIR"], e["SLURM_PRIO_PROCESS"] = dir, "0"
	if host, err := os.Hostname(); err == nil {
		e["SLURM_SUBMIT_HOST"] = host
	}
}

// scriptEnvironment returns what a batch job finds, beside the variables that the grid sets.
func scriptEnvironment(c *command.Call, options command.Given, shape standin.Shape, launch standin.Launch) ([]string, error) {
	export := options.Last("export")
	if options.Has("export-file") && export == "" {
		export = "none"
	}
	e := exported(c, export)
	if options.Has("export-file") {
		text, err := os.ReadFile(options.Last("export-file"))
		if err != nil {
			return nil, err
		}
		e.add(strings.Split(string(text), "\x00")...)
	}
	if _, inherited := e["SLURM_CPUS_PER_TASK"]; inherited { // from a job in which this one is submitted
		e.set(max(shape.CPUsPerTask, 1), "SLURM_CPUS_PER_TASK")
	}
	e.echo(options)
	e.setOrigin(launch.SubmitDir)
	if options.Last("export") != "" {
		e["SLURM_EXPORT_ENV"] = export
	}
	if options.Has("open-mode") {
		e["SLURM_OPEN_MODE"] = strings.ToLower(options.Last("open-mode")[:1])
	}
	if options.Has("overcommit") {
		e["SLURM_OVERCOMMIT"] = "1"
	}
	if shape.Tasks > 0 {
		e.set(shape.Tasks, "SLURM_NTASKS", "SLURM_NPROCS")
	}
	for option, name := range map[string]string{"mem": "SLURM_MEM_PER_NODE", "mem-per-cpu": "SLURM_MEM_PER_CPU", "mem-per-gpu": "SLURM_MEM_PER_GPU"} {
		delete(e, name) // that of a job in which this one is submitted
		if options.Has(option) {
			e.set(bytesOf(options, option)/form.MiB, name)
		}
	}
	return e.list(), nil
}
