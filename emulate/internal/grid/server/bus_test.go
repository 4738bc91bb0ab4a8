package server_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/gridstage/gridstage/emulate/internal/grid/server"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func startServer(t *testing.T, o *natsserver.Options) *natsserver.Server {
	t.Helper()
	o.Host, o.Port, o.JetStream, o.StoreDir = "127.0.0.1", natsserver.RANDOM_PORT, true, gridtest.TempDir(t)
	o.NoSigs, o.NoLog, o.AuthTimeout = true, true, 60
	s, err := natsserver.NewServer(o)
	must(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(3 * time.Minute) {
		t.Fatal("a nats-server did not start")
	}
	return s
}

func TestEveryJobHasOneResultWhenAServerOfTheClusterStops(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for elections")
	}
	t.Parallel()
	// A clustered server needs a route, even the first. This one never answers.
	nobody, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = nobody.Close() }()
	routes := []*url.URL{{Scheme: "nats", Host: nobody.Addr().String()}}
	var servers []*natsserver.Server
	var urls []string
	for i := range 3 {
		s := startServer(t, &natsserver.Options{
			ServerName: fmt.Sprint("n", i), Username: "grid", Password: "of-the-test", Routes: routes,
			Cluster: natsserver.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: natsserver.RANDOM_PORT},
		})
		servers, urls = append(servers, s), append(urls, "nats://grid:of-the-test@"+s.Addr().String())
		routes = []*url.URL{{Scheme: "nats", Host: servers[0].ClusterAddr().String()}}
	}
	g := newGrid(t, "--bus", strings.Join(urls, ","))
	stream := "gridstage_" + g.status().Grid
	storm(g, func() {
		g.until("the ledger's leader is stopped", func() bool {
			for _, s := range servers {
				if s.JetStreamIsStreamLeader(natsserver.DEFAULT_GLOBAL_ACCOUNT, stream) {
					s.Shutdown()
					return true
				}
			}
			return false
		})
	})
	if strings.Contains(g.up.log(), "of-the-test") {
		t.Errorf("the password is in the log")
	}
}

func TestABusWithKeysAndSmallMessages(t *testing.T) {
	t.Parallel()
	pair, err := nkeys.CreateUser()
	must(t, err)
	public, _ := pair.PublicKey()
	seed, _ := pair.Seed()
	s := startServer(t, &natsserver.Options{Nkeys: []*natsserver.NkeyUser{{Nkey: public}}, MaxPayload: 16 << 10})
	g := newGrid(t, "--bus", s.ClientURL(), "--bus-nkey", gridtest.Write(t, "user.nk", string(seed)))
	g.worker(g.token(token.Worker, "lab"))
	id := g.submit(script("seq 100000 # " + strings.Repeat("long ", 5000)))[0]
	g.expect(id, protocol.Succeeded, 1)
	g.restart()
	if lines := strings.Count(g.stdout(id), "\n"); lines != 100000 {
		t.Errorf("it printed %d lines", lines)
	}

	// Without its bus the grid does not begin afresh.
	g.up.kill()
	if _, stderr, status := g.try("up", "--dir", "grid"); status != 2 || !strings.Contains(stderr, "give the same --bus") {
		t.Errorf("status %d: %s", status, stderr)
	}
	open := startServer(t, &natsserver.Options{})
	if _, stderr, status := g.try("up", "s.yaml", "--dir", "new", "--bus", open.ClientURL()); status != 2 || !strings.Contains(stderr, "lets anyone in") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestAnIdleGridSaysThatItsBusHasGone(t *testing.T) {
	t.Parallel()
	s := startServer(t, &natsserver.Options{Username: "grid", Password: "of-the-test"})
	address := s.Addr().String()
	g := newGrid(t, "--bus", "nats://grid:of-the-test@"+address)
	s.Shutdown()
	want := "the bus at nats://" + address + " is out of reach"
	g.until("status names the bus", func() bool { return g.status().Paused == want })
	g.refuses(want, "drain", g.token(token.Worker, "lab").Site)
}

func TestASecondClockFencesTheFirstOff(t *testing.T) {
	t.Parallel()
	shell := &testGrid{T: t, dir: gridtest.TempDir(t)}
	bus := shell.start("bus", "--dir", "bus")
	shell.until("the bus is up", func() bool { return strings.Contains(bus.log(), "listens") })
	shell.run("bus", "--check", "bus/bus.token")
	flag := "--bus=@" + shell.path("bus/bus.token")
	g := newGrid(t, flag)
	id := g.submit(script("true"))[0]

	// As on another machine, which has a copy of the grid's secrets.
	must(t, os.Mkdir(shell.path("grid"), 0o700))
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(g.Conn.Token.Endpoint.URL, "tls://"))
	shell.write("grid/secrets.json", strings.Replace(g.read("grid/secrets.json"), ":"+port, ":0", 1))
	shell.write("s.yaml", g.read("s.yaml"))
	shell.flags = []string{flag}
	shell.restart()

	g.start("cancel", id.String())
	if g.up.exitCode() != 1 || !strings.Contains(g.up.log(), "another clock has taken over") {
		t.Errorf("the first clock said %s", g.up.log())
	}
	if rows := shell.rows(); len(rows) != 1 || rows[0].State != "QUEUED" {
		t.Errorf("the second has %v", rows)
	}
}

func TestBeyondLoopbackABusNeedsTLS(t *testing.T) {
	e, err := server.BusOptions{Address: "nats://u:p@bus.example:4222, 192.0.2.1,localhost:1,nats://[::1]:2"}.Endpoint()
	if want := "tls://u:p@bus.example:4222,tls://192.0.2.1,nats://localhost:1,nats://[::1]:2"; err != nil || e.URL != want {
		t.Errorf("got %s, %v", e.URL, err)
	}
	if _, err := (server.BusOptions{Address: "nats://u:hush@h:port"}).Endpoint(); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("a malformed URL gives %v", err)
	}
}
