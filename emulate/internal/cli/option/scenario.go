// Package option holds the flags that several groups of commands share.
package option

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// Scenario holds the flags that change a scenario.
type Scenario struct {
	request load.Request
	sets    []string
}

// shorthands are the flags that stand for one --set.
var shorthands = []struct{ flag, key, usage string }{
	{"policy", "batch.policy", "the batch `policy`: fcfs, easy, conservative or slurm"},
	{"seed", "seed", "the seed, a whole `number`"},
	{"speed", "speed", "virtual seconds per wall second: a `number`, or max"},
}

// Register adds the flags to a command.
func (f *Scenario) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.request.Platform, "platform", "", "a built-in platform (grid5000, das3) or a `file`: YAML, SimGrid's XML or a slurm.conf")
	flags.StringArrayVar(&f.request.Accounts, "accounts", nil, "a `file` of Slurm's accounts or QOS, as sacctmgr prints them; may be repeated")
	flags.IntVar(&f.request.Nodes, "nodes", 0, "use one site of `N` nodes")
	flags.StringVar(&f.request.Workload, "workload", "", "a `file` of jobs (SWF, sacct, Batsim, WfFormat or CSV; - is standard input), to run in place of the scenario's workloads")
	flags.StringVar(&f.request.Unit, "unit", "", "what a job's width counts in sacct output or a CSV file: `node` or cpu")
	flags.BoolVar(&f.request.Partitions, "partitions", false, "make each partition of the log a site, and send its jobs there")
	flags.IntVar(&f.request.Limit, "limit", 0, "take only the first `N` jobs of each workload")
	flags.StringArrayVar(&f.sets, "set", nil, "change a value of the scenario, as `KEY=VALUE`; may be repeated")
	for _, s := range shorthands {
		flags.String(s.flag, "", s.usage)
	}
	cmd.MarkFlagsMutuallyExclusive("platform", "nodes")
	cmd.MarkFlagsMutuallyExclusive("partitions", "nodes")
	cmd.ValidArgsFunction = cobra.FixedCompletions(load.Builtins(), cobra.ShellCompDirectiveDefault)
}

// Parse returns the request that the flags and an optional argument make.
func (f *Scenario) Parse(cmd *cobra.Command, args []string) (load.Request, error) {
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
