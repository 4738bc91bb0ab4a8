// Package slurmtest_test holds the policy "slurm" against recorded runs of a real Slurm,
// and against the behaviours that its manual describes.
package slurmtest_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

var registry = builtin.Registry()

func TestMain(m *testing.M) { gridtest.Main(m, registry) }

const dateLayout = "2006-01-02T15:04:05"

// A recording is the folder of one run: its configuration, its accounts, and what Slurm's
// commands said of it. Those whose names differ in the last letter played the same workload.
type recording string

func recordingsIn(t *testing.T, dir string) (all []recording) {
	dir, _ = filepath.Abs(dir)
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "slurm.conf"))
	if len(paths) == 0 {
		t.Fatalf("there is no recording in %s", dir)
	}
	for _, path := range paths {
		all = append(all, recording(filepath.Dir(path)))
	}
	return all
}

func (r recording) name() string { return filepath.Base(string(r)) }

func (r recording) lines(t *testing.T, file string) []string {
	text, err := textfile.ReadAll(filepath.Join(string(r), file), 1<<24)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// load returns the recording's cluster with more keys of a scenario.
func (r recording) load(t *testing.T, more string, sets ...string) *scenario.Scenario {
	in := func(file string) string { return filepath.Join(string(r), file) }
	return gridtest.Parse(t, fmt.Sprintf("platform: %q\naccounts: [%q, %q]\n%s", in("slurm.conf"), in("accounts.cfg"), in("qos.txt"), more), sets...)
}

// An attempt is a row of sacct, by column.
type attempt map[string]string

// attempts returns the rows that are not those of steps, in order of submission.
func (r recording) attempts(t *testing.T) (all []attempt) {
	lines := r.lines(t, "sacct.txt.gz")
	columns := strings.Split(lines[0], "|")
	for _, line := range lines[1:] {
		a := attempt{}
		for i, cell := range strings.SplitN(line, "|", len(columns)) {
			a[columns[i]] = cell
		}
		if !strings.Contains(a["JobID"], ".") {
			all = append(all, a)
		}
	}
	slices.SortStableFunc(all, func(a, b attempt) int { return strings.Compare(a["Submit"], b["Submit"]) })
	return all
}

// date returns the zero time for a cell that holds none.
func (a attempt) date(column string) time.Time {
	date, _ := time.Parse(dateLayout, a[column])
	return date
}

func (a attempt) started() bool { return !a.date("Start").IsZero() && a["NodeList"] != "None assigned" }
