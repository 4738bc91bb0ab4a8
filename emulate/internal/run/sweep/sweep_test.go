package sweep_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/sweep"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func TestCommand(t *testing.T) { gridtest.Scripts(t, "testdata") }

func TestParseAxisKeepsBracketsWhole(t *testing.T) {
	axis, err := sweep.ParseAxis("jobs.A.speedup=linear, {2: 1.9, 4: 3},[a, b]")
	want := sweep.Axis{Key: "jobs.A.speedup", Values: []string{"linear", "{2: 1.9, 4: 3}", "[a, b]"}}
	if err != nil || !reflect.DeepEqual(axis, want) {
		t.Fatalf("got %v, %v", axis, err)
	}
}

func TestAnInterruptedSweepResumesToTheSameTables(t *testing.T) {
	path := gridtest.Write(t, "s.yaml", `
platform: {sites: [{name: a, nodes: 8}]}
workloads: [{generate: {jobs: 50, every: 1m, mix: [{runtime: 1m, spread: 20, max_nodes: 8}]}}]`)
	run := func(ctx context.Context, o sweep.Options) (sweep.Tally, error) {
		axes := []sweep.Axis{{Key: "batch.policy", Values: []string{"fcfs", "easy"}}}
		plan, err := sweep.NewPlan(load.Request{Scenario: path}, axes, 3, builtin.Registry())
		if err != nil {
			t.Fatal(err)
		}
		return plan.Run(ctx, o)
	}
	whole, resumed := t.TempDir(), t.TempDir()
	if _, err := run(t.Context(), sweep.Options{Out: whole}); err != nil {
		t.Fatal(err)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	tally, err := run(ctx, sweep.Options{Out: resumed, Parallel: 1, Progress: func(done int) {
		if done == 3 {
			interrupt()
		}
	}})
	if rows := gridtest.ReadTable(t, filepath.Join(resumed, sweep.TableFile)); !errors.Is(err, context.Canceled) || tally.Done != 3 || len(rows) != 3 {
		t.Fatalf("interrupted: %+v, %d rows, %v", tally, len(rows), err)
	}
	// A kill can also cut the last record.
	journal := filepath.Join(resumed, sweep.JournalFile)
	info, err := os.Stat(journal)
	if err != nil || os.Truncate(journal, info.Size()-10) != nil {
		t.Fatal("cannot cut the journal")
	}
	if tally, err = run(t.Context(), sweep.Options{Out: resumed}); err != nil || tally != (sweep.Tally{Done: 6, Resumed: 2}) {
		t.Fatalf("resumed: %+v, %v", tally, err)
	}
	for _, name := range []string{sweep.TableFile, sweep.IntervalsFile} {
		if got, want := gridtest.ReadTable(t, filepath.Join(resumed, name)), gridtest.ReadTable(t, filepath.Join(whole, name)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is\n%v, want\n%v", name, got, want)
		}
	}
}
