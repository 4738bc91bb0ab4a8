package runcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/cli/tracecmd"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// commandFile holds a command in a run's folder, until the run has come to its end.
const commandFile = ".command.json"

// A command is the part of a command line that names a scenario.
type command struct {
	// Dir is the folder to which its paths are relative.
	Dir  string   `json:"dir"`
	Args []string `json:"args"`
	// Flags holds the values of each flag, by its name.
	Flags map[string][]string `json:"flags"`
}

// scenarioFlags returns those of the given flags that change the scenario.
func scenarioFlags(cmd *cobra.Command) map[string][]string {
	known, given := new(cobra.Command), map[string][]string{}
	new(option.Scenario).Register(known)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if known.Flags().Lookup(flag.Name) != nil {
			given[flag.Name] = option.Values(flag)
		}
	})
	return given
}

// remember leaves in the folder what --resume needs to find the scenario again.
func remember(cmd *cobra.Command, args []string, o *engine.Options) error {
	if !o.Trace {
		return forget(o.Out)
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	// A kill must not leave half of it.
	const draft = commandFile + ".new"
	if err := results.WriteJSON(o.Out, draft, command{Dir: dir, Args: args, Flags: scenarioFlags(cmd)}); err != nil {
		return err
	}
	return os.Rename(filepath.Join(o.Out, draft), filepath.Join(o.Out, commandFile))
}

func forget(dir string) error {
	if err := os.Remove(filepath.Join(dir, commandFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// recall completes the command line of --resume, and returns its arguments. If that
// names no scenario, the one of the run in --out is taken, in its working folder.
func (f *runFlags) recall(cmd *cobra.Command, args []string) (_ []string, ended bool, err error) {
	out := f.output.Dir
	if out == "" {
		return nil, false, badinput.Errorf("--resume", 0, "name the run's folder with --out")
	}
	// One process gives the same trace, and plays the past soonest.
	if !cmd.Flags().Changed("processes") && !cmd.Flags().Changed("bus") {
		f.processes = 1
	}
	given := scenarioFlags(cmd)
	delete(given, "speed")
	if len(args) > 0 || len(given) > 0 {
		return args, false, nil
	}

	path := filepath.Join(out, commandFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if summary, err := results.ReadSummary(out); err == nil && !summary.Partial {
			terminal.Say(cmd.OutOrStdout(), "The run in %s has come to its end.", out)
			return nil, true, nil
		}
		return nil, false, badinput.Errorf(out, 0, "it does not say which scenario its run had; give the run's own command again, with --resume")
	}
	var earlier command
	if err == nil {
		err = json.Unmarshal(data, &earlier)
	}
	if err == nil {
		err = f.adopt(cmd, &earlier)
	}
	if err != nil {
		return nil, false, badinput.Errorf(path, 0, "%v; give the run's own command again, with --resume", err)
	}
	return earlier.Args, false, nil
}

func (f *runFlags) adopt(cmd *cobra.Command, earlier *command) error {
	for name, values := range earlier.Flags {
		if cmd.Flags().Changed(name) {
			continue
		}
		for _, value := range values {
			if err := cmd.Flags().Set(name, value); err != nil {
				return err
			}
		}
	}
	here, err := os.Getwd()
	if err != nil || here == earlier.Dir {
		return err
	}
	if f.output.Dir, err = filepath.Abs(f.output.Dir); err != nil {
		return err
	}
	return os.Chdir(earlier.Dir)
}

// A player is engine.Run, or what stands for it.
type player func(context.Context, *scenario.Scenario, engine.Options) (*engine.Result, error)

// prepareFolder sets o.Out, and returns the way to run into that folder.
func (f *runFlags) prepareFolder(cmd *cobra.Command, s *scenario.Scenario, o *engine.Options) (play player, err error) {
	if f.resume {
		record := replay.FindUnfinished(f.output.Dir)
		if record.Path != "" {
			if err := record.Check(s); err != nil {
				return nil, err
			}
			terminal.Say(cmd.ErrOrStderr(), "resuming at %v, after playing %s again", record.End, units.Count(int(record.Messages), "recorded message"))
			o.Out = f.output.Dir
			return record.Resume, nil
		}
		if _, err := results.ReadSummary(f.output.Dir); err == nil {
			return nil, badinput.Errorf(f.output.Dir, 0, "its run has no trace to go on from; begin again with --force in place of --resume")
		}
		terminal.Say(cmd.ErrOrStderr(), "%s holds no trace, so the run begins from the start", f.output.Dir)
		if err := cmd.Flags().Set("force", "true"); err != nil { // for the files that it had begun
			return nil, err
		}
	}
	var logs []string
	for _, w := range s.Workloads {
		if w.Log != nil {
			logs = append(logs, w.Log.Path)
		}
	}
	if o.Out, err = f.output.Prepare(s.Name, logs...); err != nil {
		return nil, err
	}
	return engine.Run, replay.ForgetUnfinished(o.Out)
}

// withResumeAdvice says how to go on after an interrupt, or why a resumed run cannot.
func withResumeAdvice(a *app.App, cmd *cobra.Command, err error, o *engine.Options) error {
	if difference, differs := errors.AsType[*replay.Difference](err); differs {
		terminal.Say(cmd.ErrOrStderr(), "The run cannot be resumed: its files, its schedulers or this program have changed. Its trace is as it was.")
		return tracecmd.PrintDifference(a, cmd, "The resumed run and its record", difference)
	}
	if o.Trace && errors.Is(err, app.ErrInterrupted) {
		return fmt.Errorf("%w\nTo go on:\n  %s run --resume --out %s", err, terminal.ShellWord(os.Args[0]), terminal.ShellWord(o.Out))
	}
	return err
}
