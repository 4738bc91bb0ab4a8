package replaycmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/runcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// whatIf runs the recorded submissions under other settings, from the start or from --at.
func whatIf(a *app.App, cmd *cobra.Command, recording *replay.Recording, f *replayFlags, pacer *clock.Pacer) error {
	settings, err := yamldoc.ParseSettings("--set", f.sets)
	if err != nil {
		return err
	}
	s, feeds, err := recording.WhatIf(settings)
	if err != nil {
		return err
	}
	if footer := recording.Footer; recording.Cut() != "" || footer != nil && footer.Error != "" {
		terminal.Say(cmd.ErrOrStderr(), "%s does not reach the end of its run, so later submissions may be missing", recording.Path())
	}
	run, err := chooseRun(cmd, recording, s, protocol.Time(f.at))
	if err != nil {
		return err
	}
	options := engine.Options{Trace: true, Feeds: feeds, Skipped: recording.Header.Skipped, Pacer: pacer, Log: a.Log}
	for _, setting := range settings {
		override := setting.String()
		if f.at > 0 {
			override += " from " + protocol.Time(f.at).String()
		}
		options.Overrides = append(options.Overrides, override)
	}
	stopWatching, err := f.http.WatchRun(cmd, s, &options)
	if err != nil {
		return err
	}
	defer stopWatching()
	if options.Out, err = f.prepare(recording); err != nil {
		return err
	}
	result, err := run(cmd.Context(), options)
	if result != nil {
		err = errors.Join(err, runcmd.Conclude(cmd.OutOrStdout(), result, options.Out, f.noReport))
	}
	return runcmd.WithReplayHint(err, options)
}

// A runner is engine.Run for one scenario.
type runner func(context.Context, engine.Options) (*engine.Result, error)

// chooseRun returns the way to run s: as a fork, as an epoch, or from the start.
func chooseRun(cmd *cobra.Command, recording *replay.Recording, s *scenario.Scenario, at protocol.Time) (runner, error) {
	switch {
	case at > 0:
		fork, err := recording.Fork(s, at)
		if err != nil {
			return nil, err
		}
		return fork.Run, nil
	case recording.Header.Live:
		emulation, err := recording.Emulate(s)
		if err != nil {
			return nil, err
		}
		for _, note := range emulation.Notes {
			terminal.Say(cmd.ErrOrStderr(), "%s", note)
		}
		return emulation.Run, nil
	}
	return func(ctx context.Context, o engine.Options) (*engine.Result, error) { return engine.Run(ctx, s, o) }, nil
}
