package slurmimport_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmimport"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

// standIn prints what a Slurm 22.05 answered a user with no privileges. Its first %s is
// for cases that replace an answer.
const standIn = `#!/bin/sh
cd "$ANSWERS"
case "${0##*/} $*" in
%s
"scontrol show config") cat config ;;
"scontrol -a -o show nodes") cat nodes ;;
"scontrol -a -o show partitions") cat partitions ;;
"scontrol -o show reservations") cat reservations ;;
"sacctmgr -P show assoc cluster=lab woplimits format="*) cat assoc ;;
"sacctmgr -P show qos") cat qos ;;
"sacct --helpformat") cat fields ;;
"sacct -a -X -D -P -n "*,Constraints,SubmitLine) cat jobs ;;
*) echo "not recorded: $0 $*" >&2; exit 1 ;;
esac
`

func useRecordedSlurm(t *testing.T, cases string) {
	bin := t.TempDir()
	for _, name := range []string{"scontrol", "sacctmgr", "sacct"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(strings.Replace(standIn, "%s", cases, 1)), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	answers, _ := filepath.Abs("testdata/answers")
	t.Setenv("ANSWERS", answers)
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

// The recorded jobs were submitted from 01:15 on.
var beforeAllJobs = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func importAndRun(t *testing.T, o slurmimport.Options) (*slurmimport.Result, *gridtest.Output) {
	t.Helper()
	result, err := slurmimport.Import(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result, gridtest.Run(t, gridtest.Load(t, filepath.Join(o.Dir, slurmimport.ScenarioFile)), engine.Options{Processes: 1})
}

func mustNotMention(t *testing.T, dir, pattern string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if found := regexp.MustCompile(pattern).Find(text); found != nil || err != nil {
			t.Errorf("%s holds %q (%v)", filepath.Base(path), found, err)
		}
	}
}

func TestAnImportRunsAndIsTheSameWithoutNames(t *testing.T) {
	useRecordedSlurm(t, "")
	dir, anonymousDir := filepath.Join(t.TempDir(), "new"), t.TempDir()
	result, plain := importAndRun(t, slurmimport.Options{Dir: dir, Since: beforeAllJobs})
	if result.Nodes != 6 || result.Partitions != 3 || result.Jobs != 84 || result.Notes != nil {
		t.Errorf("the result is %+v", result)
	}
	plain.Expect(t, "# expect 70 user=user2 account=lasers partition=gpu cores=6 gpus=1\n# expect 83_0 partition=cpu")
	mustNotMention(t, dir, `secret|private|sleep|/srv|/dev/null`)

	_, anonymous := importAndRun(t, slurmimport.Options{Dir: anonymousDir, Since: beforeAllJobs, Anonymize: true})
	mustNotMention(t, anonymousDir, `\b(lab|user\d|physics|biology|optics|lasers|high|gpus|spare|intel|amd|ib|head)\b|\bn\[`)
	if len(anonymous.Jobs) != len(plain.Jobs) {
		t.Fatalf("%d jobs became %d", len(plain.Jobs), len(anonymous.Jobs))
	}
	for i, job := range plain.Jobs {
		for _, column := range []string{"job_id", "starting_time", "allocated_resources", "final_state"} {
			if got := anonymous.Jobs[i][column]; got != job[column] {
				t.Errorf("without names, %s of job %s is %q and not %q", column, job["job_id"], got, job[column])
			}
		}
		if job["final_state"] == "REJECTED" {
			t.Errorf("job %s is rejected, and Slurm took it", job["job_id"])
		}
	}
}

func TestJobsFromBeforeTheLogBeginAsTheyWere(t *testing.T) {
	useRecordedSlurm(t, "")
	_, out := importAndRun(t, slurmimport.Options{Dir: t.TempDir(), Since: time.Date(2027, 1, 1, 1, 21, 30, 0, time.UTC)})
	// Job 76 ran from 01:21:18 to 01:21:51.
	out.Expect(t, "# expect 76 start=0 finish=21")
}

func TestWhatAnImportLacksIsSaid(t *testing.T) {
	useRecordedSlurm(t, `"scontrol show config") sed 's/^PrivateData.*/PrivateData = jobs,usage/' config ;;
"scontrol -a -o show nodes") sed '1s/State=[A-Z]*/State=IDLE+DRAIN/' nodes ;;
"scontrol -o show reservations") echo ReservationName=repairs Nodes=n01 ;;`)
	result, _ := importAndRun(t, slurmimport.Options{Dir: t.TempDir(), Since: beforeAllJobs})
	for _, want := range []string{"keeps jobs private", "1 of the 6 nodes are down", "1 reservation,"} {
		if !strings.Contains(strings.Join(result.Notes, "\n"), want) {
			t.Errorf("no note says %q: %q", want, result.Notes)
		}
	}
}

func TestAFailedImportSaysWhyAndLeavesNothing(t *testing.T) {
	for cases, want := range map[string]string{
		`"sacct -a"*) echo "too wide a range" >&2; exit 1 ;;`: "sacct failed: too wide a range",
		`"sacct -a"*) ;;`:                    "sacct shows no job since 2027-01-01T00:00:00",
		`sacctmgr*) ;;`:                      "the cluster needs slurmdbd",
		`"scontrol -a -o show nodes") ;;`:    "it shows no node",
		`"scontrol show config") echo hi ;;`: "it names no cluster",
	} {
		t.Run(want, func(t *testing.T) {
			useRecordedSlurm(t, cases)
			dir := t.TempDir()
			_, err := slurmimport.Import(t.Context(), slurmimport.Options{Dir: dir, Since: beforeAllJobs})
			left, _ := os.ReadDir(dir)
			if err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
				t.Errorf("got %v, and %d files", err, len(left))
			}
		})
	}
}

func TestAnImportNeedsSlurmAndAnEmptyFolder(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for dir, want := range map[string]string{t.TempDir(): "run this on a login node", "testdata": "it is not empty"} {
		if _, err := slurmimport.Import(t.Context(), slurmimport.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
