package scripts_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/grid/scripts"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func TestAStopReachesDescendantsInOtherSessions(t *testing.T) {
	gridtest.Need(t, "setsid and Linux's lists of children", "setsid", "test", "-e", "/proc/thread-self/children")
	runner, err := scripts.NewRunner(time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	// The child outlasts SIGTERM, and the script ends once the child has had it.
	const text = `#!/bin/sh
trap : TERM
setsid sh -c 'trap "touch warned" TERM; echo $$ >new; mv new pid; for i in $(seq 3000); do sleep 0.1; done' &
until [ -e warned ]; do sleep 0.02; done
`
	dir := t.TempDir()
	script := runner.Start(nil, func() (*scripts.Launch, error) {
		return &scripts.Launch{
			Text: []byte(text), Env: os.Environ(), Path: filepath.Join(dir, "spool", "script"),
			Dir: dir, Stdin: os.DevNull, Stdout: os.DevNull, Stderr: os.DevNull,
		}, nil
	})
	var child int
	gridtest.Eventually(t, "the child runs", func() bool {
		written, _ := os.ReadFile(filepath.Join(dir, "pid"))
		child, err = strconv.Atoi(strings.TrimSpace(string(written)))
		return err == nil
	})
	script.Stop("stopped", false)
	gridtest.Eventually(t, "the child is dead", func() bool { return !gridtest.Running(t, child) })
	if _, err := os.Stat(filepath.Join(dir, "warned")); err != nil {
		t.Errorf("the child had no SIGTERM first: %v", err)
	}
	if _, err := script.Wait(); err != nil {
		t.Error(err)
	}
}
