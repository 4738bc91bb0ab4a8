package emulate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/emulate/internal/run/replay"
	"github.com/gridstage/gridstage/protocol"
)

// Replay runs the scenario of a trace again in this process, and checks every
// message against the record. At the first that differs it returns an error that
// shows both. A test can thus hold a policy to the decisions that it once made.
//
// If the trace is of a release whose actors exchanged other messages, Replay compares
// when and where each job ran and how it ended. Result.Unchecked then says what that
// leaves out.
//
// It writes the results into the folder out, as Run does. A trace that does not
// reach the end of its run is replayed as far as it goes.
func Replay(ctx context.Context, registry *actors.Registry, trace, out string) (*Result, error) {
	recording, err := replay.Open(trace, registry)
	if err != nil {
		return nil, err
	}
	defer recording.Close()
	if out != "" {
		if err := results.Prepare(out, false); err != nil {
			return nil, err
		}
	}
	player, err := recording.Start(replay.Options{Out: out})
	if err != nil {
		return nil, err
	}
	r, err := player.Close(player.Run(ctx, protocol.Never))
	if d, differs := errors.AsType[*replay.Difference](err); differs {
		return nil, fmt.Errorf("%w\n%s", err, d.Report(show.Printer{Registry: registry}))
	} else if err != nil {
		return nil, err
	}
	result := newResult(r.Summary)
	result.Unchecked = strings.Join(r.Unchecked, "\n")
	return result, nil
}
