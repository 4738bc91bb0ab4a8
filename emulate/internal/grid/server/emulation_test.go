package server_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// loaded gives a grid's four nodes one job that runs and two that wait, for days.
const loaded = "jobs=[{id: A, nodes: 3, runtime: 9d, retries: 9}, {id: B, nodes: 4, runtime: 9d}, {id: C, nodes: 4, runtime: 9d}]"

func (g *testGrid) untilLoad(want api.Load) {
	g.Helper()
	g.until("the background load is as expected", func() bool { return g.status().Background == want })
}

func (g *testGrid) mustPrint(pattern string, args ...string) {
	g.Helper()
	stdout, stderr, _ := g.try(args...)
	if !regexp.MustCompile(pattern).MatchString(stdout + stderr) {
		g.Errorf("gridstage %q printed\n%s%swant %s", args, stdout, stderr, pattern)
	}
}

func TestBackgroundLoadShows(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--set", loaded)
	g.untilLoad(api.Load{Queued: 2, Running: 1})
	g.mustPrint(`0 queued, 0 running, 0 submitted in all\n +load +2 queued, 1 running`, "status")
	g.mustPrint(`emulated +emulated +4 +- +1 +2 +0`, "sites")
	g.mustPrint(`1 job running and 2 queued; --all`, "jobs")
	g.mustPrint(`jobs!A +RUNNING +emulated +3 .*\njobs!B +QUEUED +emulated +4 `, "jobs", "--all")
	if rows, site := g.rows(), g.status().Sites[0]; len(rows) != 0 || site.Running != 0 || site.Queued != 0 {
		t.Errorf("background jobs count as submitted ones: %v, %+v", rows, site)
	}

	g.run("inject", "{cancel: jobs!A}")
	if got := g.status().Sites[0].Background; got != (api.Load{Queued: 1, Running: 1}) {
		t.Errorf("after a cancellation the site has %+v", got)
	}
}

func TestSettingsAreRemembered(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--set", loaded, "--speed", "7")
	for _, c := range []struct {
		args  []string
		speed float64
		load  api.Load
	}{
		{nil, 7, api.Load{Queued: 2, Running: 1}},
		{[]string{"--set", "speed=9"}, 9, api.Load{Queued: 2, Running: 1}},
		{nil, 9, api.Load{Queued: 2, Running: 1}},
		{[]string{"s.yaml"}, 1, api.Load{}},
	} {
		g.up.kill()
		g.up = g.start(append([]string{"up", "--dir", "grid", "--processes", "1"}, c.args...)...)
		g.untilLoad(c.load)
		if got := g.status().Speed; got != c.speed {
			t.Errorf("started again with %q, the speed is %v, want %v", c.args, got, c.speed)
		}
	}
}

func TestPausedClockShows(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--http", "0", "--paused")
	g.mustPrint(`1\nsubmitted 1 emulated job\n.*the clock is paused`, "inject", "{jobs: [{runtime: 0.01s}]}")
	g.mustPrint(`clock .*PAUSED`, "status")
	g.mustPrint(`"clock_paused": true`, "status", "--json")
	g.mustPrint(`1 +QUEUED .*the clock is paused`, "jobs")

	link := regexp.MustCompile(`dashboard: (\S+)\?token=(\S+)`).FindStringSubmatch(g.up.log())
	resume, err := http.NewRequest(http.MethodPost, link[1]+"api/clock/resume", nil)
	must(t, err)
	resume.Header.Set("Authorization", "Bearer "+link[2])
	reply, err := http.DefaultClient.Do(resume)
	must(t, err)
	must(t, reply.Body.Close())
	g.expect(1, protocol.Succeeded, 1)
}

func TestInjectedEventsHappenAndReplay(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--set", loaded, "--set", "events=[{at: 0s, fail: {site: emulated, nodes: 3}, for: 5d}]")
	g.untilLoad(api.Load{Queued: 2, Running: 1})
	inject := func(event string, down, running int) {
		t.Helper()
		g.run("inject", event)
		g.until(event+" has had its effect", func() bool {
			site := g.status().Sites[0]
			return site.Down == down && site.Background.Running == running
		})
	}
	inject("{fail: {site: emulated, nodes: 0}}", 2, 0)
	// The end of a short failure does not repair what longer ones hold.
	inject("{fail: {site: emulated}, for: 0.05s}", 2, 0)
	inject("{repair: {site: emulated, nodes: 0}}", 1, 1)
	inject("{repair: {site: emulated}}", 0, 1)
	for _, job := range []string{"C", "B", "A"} {
		g.run("inject", "{cancel: jobs!"+job+"}")
	}
	g.mustPrint(`upgraded emulated\nthe upgrade changes no result`, "inject", "{upgrade: {site: emulated}}")
	if ids := g.run("inject", "{generate: {jobs: 3, mix: [{max_nodes: 4, runtime: 0.01s}]}}"); ids != "1\n2\n3" {
		t.Errorf("the burst has the ids %q", ids)
	}
	g.run("jobs", "--wait", "1", "2", "3")

	g.run("down")
	g.up.exitCode()
	trace := g.path("grid/traces/epoch-000001.gst")
	g.run("replay", trace)
	var kinds []string
	for line := range strings.Lines(g.run("trace", "show", trace, "--json", "--kind", "fail,repair,upgrade")) {
		var message struct{ Kind string }
		must(t, json.Unmarshal([]byte(line), &message))
		kinds = append(kinds, message.Kind)
	}
	if got := strings.Join(kinds, " "); got != "fail fail repair repair upgrade" {
		t.Errorf("the trace has %s", got)
	}
}

func TestBadEventsNameTheCause(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--write-token", "site:lab=lab.token")
	for event, cause := range map[string]string{
		"":                                     "this is no event",
		"{fail":                                "the event",
		"{}":                                   "exactly one of",
		"{fail: null}":                         "the event",
		"{fail: {site: emulated}, cancel: 1}":  "exactly one of",
		"{fial: {site: emulated}}":             `"fail"`,
		"{at: 5s, fail: {site: emulated}}":     "leave out at",
		"{fail: {site: emulatd}}":              `"emulated"`,
		"{fail: {site: lab}}":                  "is real",
		"{repair: {site: emulated, nodes: 4}}": "has no node 4",
		"{repair: {site: emulated}, for: 1h}":  "length of a failure",
		"{cancel: 7}":                          `no open job "7"`,
		"{jobs: [{nodes: 1}]}":                 "needs a runtime",
		"{jobs: [{command: [echo]}]}":          "gridstage submit",
		"{generate: {jobs: 1}}":                "and a mix",
		"{generate: {jobs: 100001}}":           "at most 100000",
	} {
		_, err := api.Inject.Call(t.Context(), g.Conn, &api.Injection{Nonce: "n", Event: event})
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, want %s", event, err, cause)
		}
	}
	if _, _, status := g.try("inject", "{}"); status != 2 {
		t.Errorf("a bad event ends with status %d", status)
	}
}
