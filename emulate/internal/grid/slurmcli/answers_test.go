package slurmcli_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

var record = flag.String("record", "", "record the answers anew, through this `command`, which runs its arguments on a real Slurm: "+
	"as user1, with the nodes of testdata/slurm.conf and the accounts of testdata/accounts.txt")

var patience = flag.Duration("patience", time.Minute, "how long a call awaits a condition")

var recordedCluster = []string{"--platform", "testdata/slurm.conf", "--accounts", "testdata/accounts.txt"}

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

// TestAnswersAreSlurms plays each file in testdata/calls against a stand-in of its own,
// and expects what a real Slurm has answered. The calls of a file share one shell, which
// has read testdata/prelude.sh. A line's first character says what it is:
//
//	# a comment
//	$ a call
//	+ a further line of the call
//	> a line of standard output
//	! a line of standard error
//	\ the line above has no end
//	? an exit status other than 0
func TestAnswersAreSlurms(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/calls/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no calls: %v", err)
	}
	// The calls mostly wait for a scheduler's next pass, so more files play at once than
	// t.Parallel would allow. Recordings share one cluster, and must take turns.
	atOnce := 8
	if *record != "" {
		atOnce = 1
	}
	var files errgroup.Group
	files.SetLimit(atOnce)
	for _, path := range paths {
		files.Go(func() error {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) { playFile(t, path) })
			return nil
		})
	}
	_ = files.Wait() // the subtests report for themselves
}

func playFile(t *testing.T, path string) {
	if *record != "" {
		calls := readCalls(t, path)
		writeCalls(t, path, calls, play(t, strings.Fields(*record), calls))
		return
	}
	expectAnswers(t, path, startStandIn(t, recordedCluster...))
}

// TestAnswersOfOurOwn covers what a healthy Slurm has no answer to: what is not modelled,
// emulated jobs, faults, and a choice among sites.
func TestAnswersOfOurOwn(t *testing.T) {
	t.Parallel()
	expectAnswers(t, "testdata/own.txt", startStandIn(t, "testdata/sites.yaml"))
}

// TestAnswersWithTypesOfGPUs has another cluster than the recordings, whose GPUs have types.
func TestAnswersWithTypesOfGPUs(t *testing.T) {
	t.Parallel()
	expectAnswers(t, "testdata/types.txt", startStandIn(t, "--platform", "testdata/types.conf"))
}

// TestAnswersAtTheEdges has the cluster of the recordings, and calls of which there are none.
func TestAnswersAtTheEdges(t *testing.T) {
	t.Parallel()
	expectAnswers(t, "testdata/edges.txt", startStandIn(t, recordedCluster...))
}

func expectAnswers(t *testing.T, path string, through []string) {
	calls := readCalls(t, path)
	for i, answer := range play(t, through, calls) {
		if c := calls[i]; answer != c.answer {
			t.Errorf("%s:%d:\n%swant:\n%sgot:\n%s", path, c.line, c.text(), c.answer, answer)
		}
	}
}

// startStandIn starts one with some arguments. It returns a command that runs its own
// arguments with the stand-in's commands, and gridstage, on PATH.
func startStandIn(t *testing.T, args ...string) []string {
	home := t.TempDir()
	dir := filepath.Join(home, "grid")
	up := gridtest.Command(t, append([]string{"slurm", "up", "--dir", dir, "--user", "user1"}, args...)...)
	up.Env = append(os.Environ(), "TZ=UTC")
	up.Cancel = func() error { return up.Process.Signal(os.Interrupt) }
	up.WaitDelay = time.Minute
	var log bytes.Buffer
	up.Stdout, up.Stderr = &log, &log
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = up.Wait()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })

	gridtest.Eventually(t, "the stand-in answers", func() bool {
		select {
		case <-ended:
			t.Fatalf("the stand-in has ended:\n%s", &log)
		default:
		}
		return exec.CommandContext(t.Context(), filepath.Join(dir, "bin", "scontrol"), "ping").Run() == nil
	})
	path := filepath.Join(dir, "bin") + ":" + filepath.Dir(up.Path) + ":/usr/bin:/bin"
	return []string{"env", "-i", "PATH=" + path, "TZ=UTC", "USER=user1", "HOME=" + home, "TMPDIR=" + home, "GRIDSTAGE_GRID=" + dir}
}

// A call is a command of the shell, with its recorded answer.
type call struct {
	line                      int
	comments, command, answer string
}

func (c call) text() string { return "$ " + strings.ReplaceAll(c.command, "\n", "\n+ ") + "\n" }

func readCalls(t *testing.T, path string) (calls []call) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	number, comments := 0, ""
	for line := range strings.Lines(string(text)) {
		number++
		rest := strings.TrimPrefix(strings.TrimSuffix(line[1:], "\n"), " ")
		switch {
		case line[0] == '#' || line == "\n":
			comments += line
		case line[0] == '$':
			calls = append(calls, call{line: number, comments: comments, command: rest})
			comments = ""
		case len(calls) > 0 && line[0] == '+':
			calls[len(calls)-1].command += "\n" + rest
		case len(calls) > 0 && strings.ContainsAny(line[:1], `>!\?`):
			calls[len(calls)-1].answer += line
		default:
			t.Fatalf("%s:%d: this is neither a call nor an answer", path, number)
		}
	}
	return calls
}

func writeCalls(t *testing.T, path string, calls []call, answers []string) {
	var text strings.Builder
	for i, c := range calls {
		text.WriteString(c.comments + c.text() + answers[i])
	}
	if t.Failed() {
		t.Fatalf("not recording:\n%s", &text)
	}
	if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

// play runs calls in one shell, through a command, and returns an answer for each.
func play(t *testing.T, through []string, calls []call) []string {
	prelude, err := os.ReadFile("testdata/prelude.sh")
	if err != nil {
		t.Fatal(err)
	}
	script := bytes.NewBuffer(prelude)
	fmt.Fprintf(script, "patience=%.0f\n", patience.Seconds())
	for _, c := range calls {
		fmt.Fprintf(script, "%s\nprintf '\\0%%d\\0' $?; printf '\\0' >&2\n", c.command)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stuck := time.AfterFunc(longestCall, cancel)
	defer stuck.Stop()
	shell := exec.CommandContext(ctx, through[0], append(through[1:], "bash", "-c", script.String())...)
	shell.WaitDelay = time.Second
	var stdout, stderr strings.Builder
	shell.Stdout, shell.Stderr = &stdout, io.MultiWriter(&stderr, postponer{stuck})
	err = shell.Run()

	outputs, complaints := strings.Split(stdout.String(), "\x00"), strings.Split(stderr.String(), "\x00")
	answers := make([]string, len(calls))
	ids := jobIDs{}
	for i, c := range calls {
		if i+1 >= len(complaints) {
			t.Errorf("line %d: the shell ended (%v) in\n%s%s", c.line, err, c.text(), complaints[i])
			return answers[:i]
		}
		answer := quote("> ", outputs[2*i]) + quote("! ", complaints[i])
		if status := outputs[2*i+1]; status != "0" {
			answer += "? " + status + "\n"
		}
		answers[i] = normalize(answer, ids)
	}
	return answers
}

// longestCall only ends a test that has failed, so it is far away.
const longestCall = 3 * time.Minute

// A postponer resets a timer whenever the shell says something, as it does after each call.
type postponer struct{ timer *time.Timer }

func (p postponer) Write(text []byte) (int, error) {
	p.timer.Reset(longestCall)
	return len(text), nil
}

func quote(mark, text string) string {
	var quoted strings.Builder
	for line := range strings.Lines(text) {
		quoted.WriteString(mark + line)
		if !strings.HasSuffix(line, "\n") {
			quoted.WriteString("\n\\\n")
		}
	}
	return quoted.String()
}

// unlike has all that may differ between two clusters, beside the ids of jobs. The
// calls themselves name dates in the 2090s, which must come back as they are.
var unlike = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`20[0-8]\d-\d\d-\d\dT\d\d:\d\d:\d\d`), "YYYY-MM-DDThh:mm:ss"},
	{regexp.MustCompile(`(?m)^> (Sun|Mon|Tue|Wed|Thu|Fri|Sat) \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}$`), "> DATE"},
	{regexp.MustCompile(`(UserId=\w+\(|CANCELLED by )\d+`), "${1}UID"},
	{regexp.MustCompile(`Job \d+ to start`), "Job ID to start"}, // only Slurm uses an id up for a trial
	{regexp.MustCompile(`(GroupId=)\S+`), "${1}GROUP"},
	{regexp.MustCompile(`(AllocNode:Sid=|NodeAddr=|NodeHostName=|SUBMIT_HOST=|\(primary\) at )\S+`), "${1}HOST"},
}

// jobIDs numbers jobs in the order in which answers name them. It knows an id by its
// size, which FirstJobId has set, and keeps its width, so that columns can be compared.
type jobIDs map[string]string

var (
	digits = regexp.MustCompile(`\d+`)
	jobID  = regexp.MustCompile(`^0*8[1-9]\d{3}$`)
)

func normalize(answer string, ids jobIDs) string {
	for _, u := range unlike {
		answer = u.pattern.ReplaceAllString(answer, u.with)
	}
	return digits.ReplaceAllStringFunc(answer, func(number string) string {
		if !jobID.MatchString(number) {
			return number
		}
		id := strings.TrimLeft(number, "0")
		if ids[id] == "" {
			ids[id] = fmt.Sprintf("J%04d", len(ids)+1)
		}
		return strings.TrimSuffix(number, id) + ids[id]
	})
}
