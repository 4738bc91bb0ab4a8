package dashboard_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/ui/dashboard"
	"github.com/gridstage/gridstage/protocol"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

const small = `
platform: {sites: [{name: a, nodes: 4, domain: lyon}, {name: b, nodes: 2, domain: lyon}]}
jobs:
  - {id: A, to: a, nodes: 3, runtime: 100s}
  - {id: B, to: a, nodes: 2, runtime: 50s}
  - {id: C, to: b, nodes: 9, runtime: 50s}
events:
  - {at: 0s, fail: {site: b, nodes: 1}}
`

// A client asks a dashboard with its token.
type client struct {
	t *testing.T
	*dashboard.Dashboard
	host, token string
}

func serve(t *testing.T, config dashboard.Config) *client {
	t.Helper()
	if config.Pacer == nil {
		config.Pacer = clock.NewPacer(math.Inf(1))
	}
	config.Pace = func() dashboard.Pace { return dashboard.Pace(config.Pacer.(*clock.Pacer).Pace()) }
	d, err := dashboard.Serve("0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	link, _ := url.Parse(d.URL())
	return &client{t, d, link.Host, link.Query().Get("token")}
}

// do sends a request such as "GET /" with only the given headers.
func (c *client) do(request string, headers ...string) (int, string) {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, _ := http.NewRequest(method, "http://"+c.host+path, nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		c.t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(body)
}

func (c *client) bearer() string { return "Authorization: Bearer " + c.token }

func (c *client) get(path string, into any) {
	c.t.Helper()
	if status, body := c.do("GET "+path, c.bearer()); status != http.StatusOK || json.Unmarshal([]byte(body), into) != nil {
		c.t.Fatalf("%s gave %d: %s", path, status, body)
	}
}

// pausedAtStart plays the first instant of a scenario, and leaves the run waiting.
func pausedAtStart(t *testing.T, s *scenario.Scenario, workers ...dashboard.Worker) *client {
	pacer := clock.NewPacer(math.Inf(1))
	pacer.SetPaused(true)
	c := serve(t, dashboard.Config{Scenario: s, Pacer: pacer, Workers: func() []dashboard.Worker { return workers }})
	var settled atomic.Bool
	ended := make(chan error)
	go func() {
		_, err := engine.Run(t.Context(), s, engine.Options{
			Pacer: pacer, Observers: []engine.Observer{c}, Progress: func(protocol.Time, int) { settled.Store(true) },
		})
		ended <- err
	}()
	t.Cleanup(func() {
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the paused run ended with %v", err)
		}
	})
	gridtest.Eventually(t, "the first instant has been played", settled.Load)
	return c
}

func TestOnlyHealthNeedsNoToken(t *testing.T) {
	c := serve(t, dashboard.Config{Scenario: gridtest.Parse(t, small)})
	if status, body := c.do("GET /healthz"); status != http.StatusOK || body != "ok\n" {
		t.Errorf("health is %d %q", status, body)
	}
	for _, request := range []string{
		"GET /", "GET /metrics", "GET /api/state", "GET /api/messages", "GET /api/explain", "POST /api/clock/pause", "GET /other",
	} {
		for _, header := range []string{"Accept: */*", "Authorization: Bearer ", "Authorization: Basic " + c.token, c.bearer() + "x"} {
			if status, _ := c.do(request, header); status != http.StatusUnauthorized {
				t.Errorf("%s with %q gave %d", request, header, status)
			}
		}
		if status, _ := c.do(request + "?token=" + c.token); (status == http.StatusOK) != (request == "GET /") {
			t.Errorf("%s with the token in its address gave %d", request, status)
		}
	}
}

func TestOtherOriginsAreRefused(t *testing.T) {
	pacer := clock.NewPacer(1)
	c := serve(t, dashboard.Config{Scenario: gridtest.Parse(t, small), Pacer: pacer})
	for _, header := range []string{
		"Origin: http://example.org", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
	} {
		for _, request := range []string{"GET /", "GET /healthz", "GET /api/state", "OPTIONS /api/state", "POST /api/clock/pause"} {
			if status, _ := c.do(request, c.bearer(), header); status != http.StatusForbidden || pacer.Pace().Paused {
				t.Errorf("%s with %q gave %d", request, header, status)
			}
		}
	}
	if status, _ := c.do("GET /?token="+c.token, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"); status != http.StatusOK {
		t.Errorf("following the link from another page gave %d", status)
	}
	if status, _ := c.do("POST /api/clock/pause", c.bearer(), "Origin: http://"+c.host); status != http.StatusOK || !pacer.Pace().Paused {
		t.Errorf("the page's own request gave %d", status)
	}
}

func TestAddressAndToken(t *testing.T) {
	config := dashboard.Config{Scenario: gridtest.Parse(t, small)}
	first := serve(t, config)
	if second := serve(t, config); first.token == second.token {
		t.Error("two dashboards have one token")
	}
	for _, address := range []string{first.host, "localhost", "http://127.0.0.1:80/", "127.0.0.1:", "99999"} {
		if _, err := dashboard.Serve(address, config); !badinput.Is(err) {
			t.Errorf("--http %s gave %v", address, err)
		}
	}
	t.Setenv("GRIDSTAGE_HTTP_TOKEN", "sixteen & more letters")
	if c := serve(t, config); c.token != "sixteen & more letters" {
		t.Errorf("the token is %q", c.token)
	}
	t.Setenv("GRIDSTAGE_HTTP_TOKEN", "short")
	if _, err := dashboard.Serve("0", config); !badinput.Is(err) {
		t.Errorf("a short token gave %v", err)
	}
}

func TestIllHealthGivesNoCause(t *testing.T) {
	c := serve(t, dashboard.Config{Scenario: gridtest.Parse(t, small), Health: func() error { return errors.New("a secret") }})
	if status, body := c.do("GET /healthz"); status != http.StatusServiceUnavailable || body != "unhealthy\n" {
		t.Errorf("health is %d %q", status, body)
	}
}

func TestBadRequestsSayWhy(t *testing.T) {
	c := serve(t, dashboard.Config{Scenario: gridtest.Parse(t, small)})
	for request, want := range map[string]string{
		"POST /api/clock/speed?to=0": "not a clock speed", "POST /api/clock/speed?to=NaN": "not a clock speed",
		"POST /api/clock/paws": "unknown action", "GET /api/messages?after=-1": "give the number", "GET /api/explain?job=A": "writes none",
	} {
		if status, body := c.do(request, c.bearer()); status != http.StatusBadRequest || !strings.Contains(body, want) {
			t.Errorf("%s gave %d %q", request, status, body)
		}
	}
}

func TestMetrics(t *testing.T) {
	c := pausedAtStart(t, gridtest.Parse(t, small), dashboard.Worker{Site: "x\"\\\ny"}, dashboard.Worker{Site: "lab", Unavailable: "its disk has 3 MB left"})
	_, body := c.do("GET /metrics", c.bearer())
	for _, want := range []string{
		"# TYPE gridstage_jobs_ended_total counter", "# TYPE gridstage_jobs_queued gauge",
		"gridstage_clock_speed_ratio +Inf", "gridstage_clock_paused 1", "gridstage_jobs_queued 1", "gridstage_jobs_running 1",
		`gridstage_jobs_ended_total{state="REJECTED"} 1`, `gridstage_site_nodes_busy{site="a",domain="lyon"} 3`,
		`gridstage_site_jobs_queued{site="a",domain="lyon"} 1`, `gridstage_site_nodes_down{site="b",domain="lyon"} 1`,
		`gridstage_workers{site="x\"\\\ny",state="ready"} 1`,
		`gridstage_workers{site="lab",state="ready"} 0`,
		`gridstage_workers{site="lab",state="unavailable"} 1`,
	} {
		if !strings.Contains(body, "\n"+want+"\n") {
			t.Errorf("no line %s in\n%s", want, body)
		}
	}
}

type messagePage struct {
	Last, Missed int
	Messages     []struct{ To, Kind, Body string }
}

func TestMessagesAreFiltered(t *testing.T) {
	c := pausedAtStart(t, gridtest.Parse(t, small))
	var page messagePage
	for query, want := range map[string]string{
		"job=A&kind=submit,start":        "submit batch/a, start site/a, ",
		"actor=batch/b&kind=submit,done": "submit batch/b, ",
		"after=1000000":                  "",
	} {
		c.get("/api/messages?"+query, &page)
		got := ""
		for _, m := range page.Messages {
			got += m.Kind + " " + m.To + ", "
		}
		if got != want || page.Missed != 0 {
			t.Errorf("%s gave %q and missed %d, want %q", query, got, page.Missed, want)
		}
	}
}

// The client asks for far more than its socket holds, and reads nothing.
func TestStalledBrowserDoesNotHoldTheGridUp(t *testing.T) {
	s := gridtest.Load(t, "grid5000")
	want := gridtest.Run(t, s, engine.Options{Trace: true})
	c := serve(t, dashboard.Config{Scenario: s})
	conn, err := net.Dial("tcp", c.host)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	var requests strings.Builder
	for _, path := range []string{"/", "/api/state", "/metrics", "/api/messages"} {
		fmt.Fprintf(&requests, "GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n", path, c.host, c.bearer())
	}
	go func() { _, _ = io.WriteString(conn, strings.Repeat(requests.String(), 2000)) }()

	want.MustMatch(t, "with a dashboard", gridtest.Run(t, s, engine.Options{Trace: true, Observers: []engine.Observer{c}}))
	var page messagePage
	if c.get("/api/messages", &page); page.Missed != page.Last-4096 || len(page.Messages) != 100 {
		t.Errorf("a late reader got %d and missed %d of %d messages", len(page.Messages), page.Missed, page.Last)
	}
}

// The dashboard follows other messages than the results do, so each checks the other.
func TestLoadAgreesWithTheResults(t *testing.T) {
	type state struct {
		Running, Queued int
		Ended           map[string]int
		Sites           []struct {
			Name                  string
			Busy, Running, Queued int
		}
	}
	s := gridtest.Load(t, "grid5000")
	c := serve(t, dashboard.Config{Scenario: s})
	seen, instants := map[protocol.Time]*state{}, 0
	out := gridtest.Run(t, s, engine.Options{Observers: []engine.Observer{c}, Progress: func(now protocol.Time, _ int) {
		if instants++; instants%200 == 0 {
			seen[now] = new(state)
			c.get("/api/state", seen[now])
		}
	}})
	if len(seen) < 20 {
		t.Fatalf("only %d instants were sampled", len(seen))
	}
	busy := map[protocol.Time]map[string]int{}
	for now := range seen {
		busy[now] = map[string]int{}
	}
	for _, row := range out.Allocations {
		nodes, _ := units.ParseNodes(row["node_ids"])
		start, end := row.Time("start"), row.Time("end")
		for now := range seen {
			if start <= now && now < end {
				busy[now][row["site"]] += nodes.Len()
			}
		}
	}
	for now, got := range seen {
		for _, site := range got.Sites {
			if want := busy[now][site.Name]; site.Busy != want {
				t.Fatalf("at %v, %s has %d busy nodes, want %d", now, site.Name, site.Busy, want)
			}
		}
	}
	var last state
	if c.get("/api/state", &last); last.Running != 0 || last.Queued != 0 || last.Ended[string(protocol.Succeeded)] != out.Summary.Succeeded {
		t.Errorf("at the end the state is %+v", last)
	}
	for _, site := range last.Sites {
		if site.Busy != 0 || site.Running != 0 || site.Queued != 0 {
			t.Errorf("at the end a site is %+v", site)
		}
	}
}

func TestReplayServesTheDashboard(t *testing.T) {
	link, wait := start(t, "replay", gridtest.Run(t, gridtest.Parse(t, small), engine.Options{Trace: true}).Trace(), "--out", gridtest.TempDir(t))
	host, token, _ := strings.Cut(strings.TrimPrefix(link, "http://"), "/?token=")
	c := &client{t: t, host: host, token: token}
	gridtest.Eventually(t, "the replay shows the first instant", func() bool {
		_, body := c.do("GET /metrics", c.bearer())
		return strings.Contains(body, `gridstage_site_nodes_busy{site="a",domain="lyon"} 3`)
	})
	var story struct{ Job string }
	if c.get("/api/explain?job=B", &story); story.Job != "jobs!B" {
		t.Errorf("the story is that of %q", story.Job)
	}
	if status, body := c.do("GET /api/explain?job=Z", c.bearer()); status != http.StatusBadRequest || !strings.Contains(body, `no job "Z" so far`) {
		t.Errorf("an unknown job gave %d and %q", status, body)
	}
	// The replay may end before it answers.
	resume, _ := http.NewRequest(http.MethodPost, "http://"+host+"/api/clock/resume", nil)
	resume.Header.Set("Authorization", "Bearer "+token)
	if reply, err := http.DefaultClient.Do(resume); err == nil {
		_ = reply.Body.Close()
	}
	if err := wait(); err != nil {
		t.Error(err)
	}
}
