package dashboard_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/browsertest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/ui/dashboard"
)

const hostile = browsertest.Hostile

// start runs a command that serves a dashboard, and returns its link and how to
// wait for its end.
func start(t *testing.T, args ...string) (link string, wait func() error) {
	t.Helper()
	cmd := gridtest.Command(t, append(args, "--http", "0", "--paused")...)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	// Notes on the scenario may come before the link.
	var printed []string
	for lines := bufio.NewScanner(stderr); link == "" && lines.Scan(); {
		printed = append(printed, lines.Text())
		_, link, _ = strings.Cut(lines.Text(), "dashboard: ")
	}
	if link == "" {
		t.Fatalf("the command printed no link: %q", printed)
	}
	return link, func() error {
		_, _ = io.Copy(io.Discard, stderr)
		return cmd.Wait()
	}
}

func TestPageDrivesARun(t *testing.T) {
	b := browsertest.Start(t)
	path, out := gridtest.Write(t, "small.yaml", strings.Replace(small, "id: B", "id: '"+hostile+"'", 1)), gridtest.TempDir(t)
	link, wait := start(t, "run", path, "--out", out, "--processes", "2")

	b.Open(link)
	b.Expect("#domains", "lyon", "a 3/4 1", "b 0/2")
	b.Expect("#tiles", "Virtual time 0s paused", "3 of 6 nodes")
	b.Expect("#jobs", "A running", hostile+" queued batch/a", "C rejected")

	b.Click("#step")
	b.Expect("#tiles", "Virtual time 1m 40s paused")
	b.Expect("#jobs", hostile+" running", "A succeeded")
	b.Type("#kind", "start")
	b.Type("#job", hostile)
	b.Expect("#messages", "1m 40s 100s batch/a site/a start", hostile, "not submit", "not !A")

	// The story comes from the trace, which is written about once a second.
	gridtest.Eventually(t, "the trace has the job's start", func() bool {
		story, _ := gridtest.Command(t, "explain", out+"/trace.gst", hostile).Output()
		return strings.Contains(string(story), " 1m 40s ")
	})
	b.Click("#jobs button")
	b.Expect("#story", hostile, "1m 40s 100s")

	b.Type("#speed", "0.001\r")
	b.Click("#pause")
	b.Expect("#tiles", "at 0.001× the wall clock")
	b.Expect("#pause", "Pause")
	b.Click("#pause")
	b.Expect("#pause", "Resume")

	// From here on the console may tell of requests to a server that has gone.
	b.Type("#speed", "max\r")
	b.Expect(`#speed[placeholder="max"]`)
	b.Click("#pause")
	if err := wait(); err != nil {
		t.Fatal(err)
	}
	if got := gridtest.Read(t, out).Summary; got.Succeeded != 2 || got.Makespan != 150 {
		t.Errorf("the run gave %+v", got)
	}
	gridtest.Eventually(t, "the page says that the grid has ended", func() bool {
		return browsertest.Eval[bool](b, `document.body.innerText.includes("The grid has ended")`)
	})
}

func TestPageShowsClassesAndWorkers(t *testing.T) {
	b := browsertest.Start(t)
	s := gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 4, domain: lyon}, {name: b, nodes: 2, domain: lyon}, {name: c, nodes: 2}]}
classify: {method: informed, iterations: 1, tasks: 4}
`)
	b.Open(pausedAtStart(t, s, dashboard.Worker{Name: hostile, Site: "lab", Slots: 8, Busy: 3}).URL())
	b.Expect("#classes", "a, b c")
	b.Expect("#workers", hostile+" lab ready 3 of 8")
}
