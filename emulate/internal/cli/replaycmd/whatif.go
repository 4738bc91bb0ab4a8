package replaycmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/runcmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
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
	var fork *replay.Fork
	if f.at > 0 {
		if fork, err = recording.Fork(s, protocol.Time(f.at)); err != nil {
			return err
		}
	}
	options := engine.Options{Trace: true, Feeds: feeds, Skipped: recording.Header.Skipped, Pacer: pacer, Log: a.Log}
	for _, setting := range settings {
		override := setting.String()
		if fork != nil {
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
	var result *engine.Result
	if fork != nil {
		result, err = fork.Run(cmd.Context(), options)
	} else {
		result, err = engine.Run(cmd.Context(), s, options)
	}
	if result != nil {
		err = errors.Join(err, runcmd.Conclude(cmd.OutOrStdout(), result, options.Out, f.noReport))
	}
	return runcmd.WithReplayHint(err, options)
}
