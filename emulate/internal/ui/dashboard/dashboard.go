// Package dashboard shows a running grid to a browser and to Prometheus. It
// learns all from the messages that the clock lets it observe. Of a run it changes
// nothing but the pace, so the trace is the same with it and without. Into a standing
// grid it can also inject a few events, which touch only emulated sites.
//
// The grid never waits for a browser. Browsers poll, and a request holds the lock
// only to copy what it needs, never while it formats or sends.
package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// tokenVariable names the environment variable that can give the token.
const tokenVariable = "GRIDSTAGE_HTTP_TOKEN"

const shortestToken = 16

// Config says what a dashboard shows. Its functions are called from the goroutines
// of requests, and all but Pace may be nil.
type Config struct {
	Scenario *scenario.Scenario
	Pacer    Pacer
	Pace     func() Pace
	// Token is used unless tokenVariable gives one. The default is random.
	Token string
	// Traces returns the trace, or its segments from the oldest, from which to
	// explain a job. It is first called after the grid's first step.
	Traces  func() []string
	Workers func() []Worker
	// Health returns what is wrong with the grid.
	Health func() error
	// Inject lets in an event, which is JSON, and says what it has done.
	Inject func(ctx context.Context, event string) (string, error)
	// Advertise replaces the HOST:PORT of the link.
	Advertise string
}

// A Pacer is the controls of the grid's clock.
type Pacer interface {
	SetPaused(paused bool)
	// Step plays one instant, and pauses.
	Step()
	SetSpeed(speed float64)
}

// Pace is the state of the grid's clock.
type Pace struct {
	// Speed is in virtual seconds per wall second, and may be infinite.
	Speed  float64
	Paused bool
	Time   protocol.Time
	// Lag is how late the last instant was, in wall time.
	Lag, MaxLag time.Duration
}

// Worker is a machine that lends its slots to a real site.
type Worker struct {
	Name string `json:"name"`
	Site string `json:"site"`
	// Unavailable says why it gets no new jobs.
	Unavailable string    `json:"unavailable"`
	Slots       int       `json:"slots"`
	Busy        int       `json:"busy"`
	Heartbeat   time.Time `json:"heartbeat"`
}

// Dashboard is an observer of a grid, and the server that shows it.
type Dashboard struct {
	config  Config
	address *net.TCPAddr
	server  *http.Server
	// explaining admits one story at a time, since each reads the whole trace.
	explaining chan struct{}

	mu      sync.Mutex
	grid    *grid
	stream  stream
	history history
	flows   flows
	over    bool
}

// Serve listens at an address such as 8080, :8080 or HOST:8080. Without a host
// it listens on loopback. The dashboard must observe the grid from its first step.
func Serve(address string, config Config) (*Dashboard, error) {
	config.Token = cmp.Or(strings.TrimSpace(os.Getenv(tokenVariable)), config.Token, rand.Text())
	if len(config.Token) < shortestToken {
		return nil, badinput.Errorf(tokenVariable, 0, "the token could be guessed; give %d characters or more, or none for a random one", shortestToken)
	}
	hostPort, err := onLoopback(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", hostPort)
	if err != nil {
		return nil, badinput.Errorf("--http", 0, "%v; give another address, or 0 for any free port", err)
	}
	domains := map[string]string{}
	for _, site := range config.Scenario.Sites {
		domains[site.Name] = site.Domain
	}
	d := &Dashboard{config: config, address: listener.Addr().(*net.TCPAddr), explaining: make(chan struct{}, 1), grid: newGrid(domains), flows: flows{}}
	d.server = &http.Server{Handler: d.handler(), ReadTimeout: 30 * time.Second, WriteTimeout: 5 * time.Minute, MaxHeaderBytes: 64 << 10}
	go func() { _ = d.server.Serve(listener) }() // until Close
	return d, nil
}

func onLoopback(address string) (string, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || port == "" || strings.Trim(port, "0123456789") != "" {
		return "", badinput.Errorf("--http", 0, "%q is not an address; write it like 8080, or 0.0.0.0:8080 to let other machines in", strings.TrimPrefix(address, ":"))
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// URL returns the link that opens the page on this machine. It holds the token.
func (d *Dashboard) URL() string {
	address := *d.address
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + cmp.Or(d.config.Advertise, address.String()) + "/?token=" + url.QueryEscape(d.config.Token)
}

// End tells the page that the run is over. It reports whether the run ever began.
func (d *Dashboard) End() (begun bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.over = true
	return d.stream.total > 0
}

// Close stops the server and drops its clients.
func (d *Dashboard) Close() {
	_ = d.server.Close() // nothing is left to do about a listener that will not close
}

// Observe takes the messages of a step. It never fails: a message that it cannot
// read is for its receiver to refuse.
func (d *Dashboard) Observe(step []protocol.Envelope) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range step {
		d.history.advance(step[i].Time, d.grid)
		d.flows.add(&step[i])
		d.stream.add(&step[i])
		_ = d.grid.follow(&step[i])
	}
	return nil
}

// Reset forgets the sites, the jobs and their history, for a new epoch whose
// messages will tell of them again. The counts of ended jobs go on.
func (d *Dashboard) Reset() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.grid.jobs.Reset()
	d.history = history{}
}
