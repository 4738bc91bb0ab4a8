// Package workercmd holds the worker command and its watchdog.
package workercmd

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker/resources"
)

const defaultCache = 10e9

type workerFlags struct {
	config     worker.Config
	join, wrap string
	check      bool
	gpus       int
}

// Worker returns the worker command.
func Worker(a *app.App) *cobra.Command {
	f := workerFlags{config: worker.Config{MinFree: server.DefaultMinFree, Cache: defaultCache}}
	cmd := &cobra.Command{
		Use:   "worker --join TOKEN",
		Short: "Run a grid's commands on this machine",
		Long: "Add this machine's slots to a real site of a standing grid. The worker only dials out. Whoever can submit to " +
			"the grid can run anything as this user. SIGTERM or Ctrl-C drains it; a second one kills it, and its jobs are queued again. " +
			"So they are after SIGTERM to all its processes, as systemd and scancel send it.",
		Example: `  gridstage worker --join @lab.token --slots 8
  gridstage worker --join @lab.token --wrap 'apptainer exec image.sif' --lifetime 11h50m --idle-exit 10m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.check {
				return worker.Check(f.config.WorkDir)
			}
			if err := f.parse(); err != nil {
				return err
			}
			if err := f.parseOffer(cmd.Flags()); err != nil {
				return err
			}
			f.config.Log, f.config.Say = a.Log, func(format string, args ...any) { terminal.Say(cmd.ErrOrStderr(), format, args...) }
			return worker.Run(cmd.Context(), f.config)
		},
	}
	c, flags := &f.config, cmd.Flags()
	flags.StringVar(&f.join, "join", "", "a worker's `token`; give it as @FILE, which other users cannot see with ps")
	flags.IntVar(&c.Slots, "slots", runtime.GOMAXPROCS(0), "offer `N` cores; each such slot is a node of the site")
	flags.Var((*option.ByteSize)(&c.Memory), "memory", "offer this much memory (default: what the machine or its cgroup has)")
	flags.IntVar(&f.gpus, "gpus", 0, "offer `N` GPUs, and hide them from jobs that ask for none (default, unhidden: those in CUDA_VISIBLE_DEVICES, else the machine's from NVIDIA)")
	flags.StringArrayVar(&c.Features, "feature", nil, "offer a `word` that jobs can require; may be repeated")
	flags.Var((*option.ByteSize)(&c.Cache), "cache", "keep this much of the inputs in --work-dir for later jobs; 0 keeps none")
	flags.StringVar(&c.Containers, "containers", "", "take jobs that have an --image, and run them with this `engine`: docker, podman or apptainer")
	flags.Lookup("memory").DefValue = "0" // which the help does not show
	flags.StringVar(&c.WorkDir, "work-dir", os.TempDir(), "the `folder` under which jobs get theirs")
	flags.StringArrayVar(&c.Env, "env", nil, "give every job `KEY=VALUE`, or KEY as it is here; may be repeated")
	flags.StringVar(&f.wrap, "wrap", "", "a `command` to put before every job's; it is split at spaces outside quotes, by no shell")
	flags.StringVar(&c.Label, "label", "", "a `text` for the fingerprint, such as the version of your software; workers with different labels are not alike")
	flags.StringVar(&c.Host, "host", "", "the `name` by which a job's processes reach this machine (default: its host name)")
	flags.Var((*option.WallTime)(&c.Lifetime), "lifetime", "exit after this long, and take only jobs whose walltime fits")
	flags.Var((*option.WallTime)(&c.IdleExit), "idle-exit", "exit after this long with no job")
	flags.Var((*option.WallTime)(&c.DrainTimeout), "drain-timeout", "after SIGTERM, let jobs go on for this long, and then have them queued again (default: no limit)")
	flags.Var((*option.ByteSize)(&c.MinFree), "min-free", "take no jobs while --work-dir has less space than this")
	flags.BoolVar(&f.check, "check", false, "only see whether a worker in --work-dir is connected")
	return cmd
}

func (f *workerFlags) parse() (err error) {
	c := &f.config
	if f.join == "" {
		return badinput.Errorf("--join", 0, "give a worker's token, which gridstage token --site NAME prints")
	}
	if c.Slots < 1 || c.Slots > api.MaxSlots {
		return badinput.Errorf("--slots", 0, "give from 1 to %d, not %d", api.MaxSlots, c.Slots)
	}
	if strings.ContainsAny(c.Host, ", ") {
		return badinput.Errorf("--host", 0, "give one name or address, with no comma or space, not %q", c.Host)
	}
	if c.Env, err = option.CompleteEnv(c.Env); err != nil {
		return err
	}
	if c.Wrap, err = shlex.Split(f.wrap); err == nil && len(c.Wrap) > 0 {
		if c.Wrap[0], err = exec.LookPath(c.Wrap[0]); err == nil {
			c.Wrap[0], err = filepath.Abs(c.Wrap[0]) // it will run in a job's folder
		}
	}
	if err != nil {
		return badinput.Errorf("--wrap", 0, "%v", err)
	}
	name, _ := os.Hostname()
	c.Host = cmp.Or(c.Host, name, "localhost")
	c.Token, err = token.Parse(f.join)
	return err
}

// parseOffer checks what the worker is told to offer, and asks the machine for the rest.
func (f *workerFlags) parseOffer(flags *pflag.FlagSet) error {
	c := &f.config
	if !flags.Changed("memory") {
		c.Memory = resources.Memory()
	} else if c.Memory < 1e6 {
		return badinput.Errorf("--memory", 0, "give a size of at least 1MB with its unit, such as 64GB")
	}
	for _, feature := range c.Features {
		if feature == "" || strings.ContainsAny(feature, "@, \t\n") {
			return badinput.Errorf("--feature", 0, "give one word without @, and repeat the flag for more, not %q", feature)
		}
	}
	if !slices.Contains([]string{"", worker.Docker, worker.Podman, worker.Apptainer}, c.Containers) {
		return badinput.Errorf("--containers", 0, "give docker, podman or apptainer, not %q", c.Containers)
	}
	c.GPUs = resources.GPUs()
	if !flags.Changed("gpus") {
		return nil
	}
	if f.gpus < 0 || f.gpus > api.MaxGPUs {
		return badinput.Errorf("--gpus", 0, "give from 0 to %d, not %d", api.MaxGPUs, f.gpus)
	}
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set && f.gpus > len(c.GPUs) {
		return badinput.Errorf("--gpus", 0, "CUDA_VISIBLE_DEVICES is %q, which has fewer than %d", visible, f.gpus)
	}
	for i := len(c.GPUs); i < f.gpus; i++ {
		c.GPUs = append(c.GPUs, strconv.Itoa(i))
	}
	c.GPUs, c.HideGPUs = c.GPUs[:f.gpus], f.gpus > 0
	return nil
}

// Watchdog returns the watchdog command.
func Watchdog() *cobra.Command {
	return &cobra.Command{
		Use:    worker.WatchdogCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return worker.Watch(cmd.InOrStdin(), cmd.OutOrStdout()) },
	}
}
