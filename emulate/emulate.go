// Package emulate runs grids. A program that has its own actors or policies
// registers them and calls Main, and so becomes a gridstage command that knows
// them:
//
//	func main() {
//		registry := builtin.Registry()
//		actors.Provide[policy.NewBatch](registry, "shortest-first", newShortestFirst)
//		emulate.Main(registry)
//	}
//
// Load and Run are for programs and tests that want results without a command line.
package emulate

import (
	"context"
	"os"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/cli"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// Main runs the gridstage command line and exits. The actors' processes are this
// same program, so all that comes before Main runs in each of them.
func Main(registry *actors.Registry) { os.Exit(cli.Main(registry)) }

// Scenario has been read and checked. It can be run any number of times.
type Scenario struct{ checked *scenario.Scenario }

// Load reads a scenario file, or a built-in scenario by its name. Each setting
// is a KEY=VALUE, as --set takes it.
func Load(registry *actors.Registry, name string, settings ...string) (*Scenario, error) {
	parsed, err := yamldoc.ParseSettings("setting", settings)
	if err != nil {
		return nil, err
	}
	s, err := load.Scenario(load.Request{Scenario: name, Settings: parsed}, registry)
	if err != nil {
		return nil, err
	}
	return &Scenario{s}, nil
}

// Result holds the main figures of summary.json.
type Result struct {
	Jobs     int
	Makespan protocol.Duration
	MeanWait protocol.Duration
	// Digest is empty if no trace was written.
	Digest string
	// Unchecked has a line for each part of its trace that Replay could not compare.
	Unchecked string
}

// Run runs a scenario in this process, at full speed. It writes the results and
// the trace into the folder out, which must not hold earlier ones, or writes
// nothing if out is empty.
func Run(ctx context.Context, s *Scenario, out string) (*Result, error) {
	if out != "" {
		if err := results.Prepare(out, false); err != nil {
			return nil, err
		}
	}
	r, err := engine.Run(ctx, s.checked, engine.Options{Out: out, Trace: out != ""})
	if err != nil {
		return nil, err
	}
	return newResult(r.Summary), nil
}

func newResult(s *results.Summary) *Result {
	return &Result{Jobs: s.Jobs, Makespan: protocol.Seconds(s.Makespan), MeanWait: protocol.Seconds(s.MeanWait), Digest: s.Digest}
}
