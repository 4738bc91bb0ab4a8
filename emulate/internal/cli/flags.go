package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/sweep"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// scenarioFlags are the flags that change a scenario.
type scenarioFlags struct {
	request scenario.Request
	sets    []string
}

// shorthands are the flags that stand for one --set.
var shorthands = []struct{ flag, key, usage string }{
	{"policy", "batch.policy", "the batch `policy`: fcfs, easy or conservative"},
	{"seed", "seed", "the seed, a whole `number`"},
	{"speed", "speed", "virtual seconds per wall second: a `number`, or max"},
}

func (f *scenarioFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.request.Platform, "platform", "", "a built-in platform (grid5000, das3) or a `file`, in YAML or SimGrid's XML")
	flags.IntVar(&f.request.Nodes, "nodes", 0, "use one site of `N` nodes")
	flags.StringVar(&f.request.Workload, "workload", "", "a `file` of jobs (SWF, sacct, Batsim or CSV; - is standard input), to run in place of the scenario's workloads")
	flags.StringVar(&f.request.Unit, "unit", "", "what a job's width counts in sacct output or a CSV file: `node` or cpu")
	flags.BoolVar(&f.request.Partitions, "partitions", false, "make each partition of the log a site, and send its jobs there")
	flags.IntVar(&f.request.Limit, "limit", 0, "take only the first `N` jobs of each workload")
	flags.StringArrayVar(&f.sets, "set", nil, "change a value of the scenario, as `KEY=VALUE`; may be repeated")
	for _, s := range shorthands {
		flags.String(s.flag, "", s.usage)
	}
	cmd.MarkFlagsMutuallyExclusive("platform", "nodes")
	cmd.MarkFlagsMutuallyExclusive("partitions", "nodes")
	cmd.ValidArgsFunction = cobra.FixedCompletions(scenario.Builtins(), cobra.ShellCompDirectiveDefault)
}

// parse returns the request that the flags and an optional argument make.
func (f *scenarioFlags) parse(cmd *cobra.Command, args []string) (scenario.Request, error) {
	r := f.request
	if len(args) > 0 {
		r.Scenario = args[0]
	}
	for _, flag := range []string{"nodes", "limit"} {
		if value, _ := cmd.Flags().GetInt(flag); cmd.Flags().Changed(flag) && value < 1 {
			return r, badinput.Errorf("--"+flag, 0, "give 1 or more, not %d", value)
		}
	}
	for _, s := range shorthands {
		if flag := cmd.Flags().Lookup(s.flag); flag.Changed {
			r.Settings = append(r.Settings, yamldoc.Setting{Path: strings.Split(s.key, "."), Value: yamldoc.From("--"+s.flag, flag.Value)})
		}
	}
	settings, err := yamldoc.ParseSettings("--set", f.sets)
	r.Settings = append(r.Settings, settings...)
	return r, err
}

// outputFlags say where results go.
type outputFlags struct {
	dir   string
	force bool
}

func (f *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "out", "", "the `folder` for the results (default: a new one under runs/)")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace earlier results in that folder")
}

// prepare returns a folder that is ready for the results of a scenario,
// which reads the files inputs.
func (f *outputFlags) prepare(name string, inputs ...string) (string, error) {
	if f.dir == "" {
		return results.Fresh(name)
	}
	if _, err := os.Stat(filepath.Join(f.dir, sweep.JournalFile)); err == nil {
		return "", badinput.Errorf(f.dir, 0, "it holds the results of a sweep; give another --out")
	}
	for _, path := range inputs {
		if results.Replaces(f.dir, path) {
			return "", badinput.Errorf(f.dir, 0, "the results would replace %s, from which they are made; give another --out", path)
		}
	}
	return f.dir, results.Prepare(f.dir, f.force)
}

// processes is the value of --processes.
type processes int

func (p *processes) Type() string { return "each|N" }

func (p *processes) String() string {
	if *p == engine.Each {
		return "each"
	}
	return strconv.Itoa(int(*p))
}

func (p *processes) Set(text string) error {
	n, err := strconv.Atoi(text)
	if text == "each" {
		n = engine.Each
	} else if err != nil || n < 1 {
		return errors.New("give each, or a number from 1")
	}
	*p = processes(n)
	return nil
}
