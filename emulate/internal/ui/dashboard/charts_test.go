package dashboard_test

import (
	"context"
	"net/http"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/browsertest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/ui/dashboard"
)

type (
	sample struct {
		Time                        float64
		Busy, Down, Running, Queued int
	}
	flow struct {
		From, To, Kind string
		Count          int
	}
	charts struct {
		History []sample
		Flows   []flow
	}
)

func chartsOf(t *testing.T, text string) (got charts) {
	s := gridtest.Parse(t, text)
	c := serve(t, dashboard.Config{Scenario: s})
	gridtest.Run(t, s, engine.Options{Observers: []engine.Observer{c}})
	c.get("/api/charts", &got)
	return got
}

func TestChartsOfASmallRun(t *testing.T) {
	got := chartsOf(t, small)
	if want := []sample{{0, 3, 1, 1, 1}, {100, 2, 1, 1, 0}, {150, 0, 1, 0, 0}}; !slices.Equal(got.History, want) {
		t.Errorf("the history is %v, want %v", got.History, want)
	}
	for _, want := range []flow{{"batch", "site", "start", 2}, {"site", "batch", "done", 2}, {"source", "batch", "submit", 2}} {
		if !slices.Contains(got.Flows, want) {
			t.Errorf("the flows %v lack %v", got.Flows, want)
		}
	}
}

func TestALongHistoryIsThinnedEvenly(t *testing.T) {
	history := chartsOf(t, "platform: {sites: [{name: a, nodes: 4}]}\nworkloads: [{generate: {jobs: 3000, every: 10s, mix: [{runtime: 9s}]}}]").History
	if len(history) < 200 || len(history) > 500 || history[0].Time != 0 {
		t.Fatalf("there are %d samples from %v", len(history), history[0].Time)
	}
	end := history[len(history)-1].Time
	for i := 1; i < len(history); i++ {
		if gap := history[i].Time - history[i-1].Time; gap <= 0 || gap > end/50 {
			t.Errorf("sample %d comes %vs after the last, in a run of %vs", i, gap, end)
		}
	}
}

func TestOnlyTheBearerMakesEventsAndNoneRunsACommand(t *testing.T) {
	events := make(chan string, 16)
	c := serve(t, dashboard.Config{Scenario: gridtest.Parse(t, small), Inject: func(_ context.Context, event string) (string, error) {
		events <- event
		return "", nil
	}})
	for _, refused := range []struct {
		request string
		headers []string
		status  int
	}{
		{"POST /api/grid/fail?site=a", nil, http.StatusUnauthorized},
		{"POST /api/grid/fail?site=a&token=" + c.token, nil, http.StatusUnauthorized},
		{"POST /api/grid/fail?site=a", []string{c.bearer(), "Sec-Fetch-Site: cross-site"}, http.StatusForbidden},
		{"GET /api/grid/fail?site=a", []string{c.bearer()}, http.StatusMethodNotAllowed},
		{"POST /api/grid/cancel?job=1", []string{c.bearer()}, http.StatusBadRequest},
	} {
		if status, _ := c.do(refused.request, refused.headers...); status != refused.status || len(events) > 0 {
			t.Fatalf("%s gave %d and %d events", refused.request, status, len(events))
		}
	}
	c.do("POST /api/grid/submit?runtime=1s,command:[true]&command=true", c.bearer())
	if got := <-events; got != `{"jobs":[{"runtime":"1s,command:[true]"}]}` {
		t.Errorf("the event is %s", got)
	}

	run := serve(t, dashboard.Config{Scenario: gridtest.Parse(t, small)})
	if status, body := run.do("POST /api/grid/fail?site=a", run.bearer()); status != http.StatusBadRequest {
		t.Errorf("a run answers an event with %d: %s", status, body)
	}
}

func TestPageDisturbsAStandingGrid(t *testing.T) {
	b := browsertest.Start(t)
	link, _ := start(t, "up", "standing", "--dir", gridtest.TempDir(t), "--processes", "1")
	b.Open(link)
	b.Expect("#pause", "Resume")
	b.Click("#pause")
	b.Expect("#domains", "lyon 0/16", "delft 0/32")

	b.Click("#fail")
	b.Expect("#said", "failed 16 nodes of lyon for 1h")
	b.Choose("#to", "lyon")
	b.Click("#submit-job")
	b.Expect("#said", "its id is 1")
	b.Expect("#domains", "lyon 0/16 1")
	b.Click("#repair")
	b.Expect("#domains", "lyon 8/16")
	b.Expect("#flows", "users", "batch", "site")
	b.Expect("#load", "busy nodes", "48")
	b.CheckConsole()
}

func TestPageStaysAfterARun(t *testing.T) {
	b := browsertest.Start(t)
	link, _ := start(t, "run", gridtest.Write(t, "small.yaml", small), "--out", gridtest.TempDir(t), "--processes", "1", "--stay")
	b.Open(link)
	b.Expect("#pause", "Resume")
	b.Click("#pause")
	b.Expect("#tiles", "2m 30s ended")
	b.Open(link)
	b.Expect("#over", "The run is over")
	b.Expect("#queues", "running jobs", "2m 30s")
}
