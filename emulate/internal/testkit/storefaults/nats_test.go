package storefaults

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// serverArgument makes the test's program a stock nats-server, which can be killed.
const serverArgument = "nats-server"

// serveNATS runs until its standard input is closed, as it is when the test ends.
func serveNATS(configFile string) {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	s, err := server.NewServer(options)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	s.ConfigureLogger()
	s.Start()
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// These are parts of a server's configuration.
const (
	withJetStream = "jetstream {store_dir: $STORE}\n"
	withUser      = "authorization {user: grid, password: secret, timeout: 60}\n"
)

// withAccount puts the user in an account with these settings.
func withAccount(settings string) string {
	return "authorization {timeout: 60}\naccounts {A {users: [{user: grid, password: secret}]\n" + settings + "}}\n"
}

type natsServer struct {
	t       *testing.T
	dir     string
	address string
	cmd     *exec.Cmd
}

// portsTaken counts those that this program has handed out.
var portsTaken atomic.Int64

// freeAddress has a port below those that the system picks by itself, so that no
// connection takes it before its server starts, or while that is dead.
func freeAddress(t *testing.T) (address string) {
	const lowest, count = 10_000, 20_000
	gridtest.Eventually(t, "a port is free", func() bool {
		address = fmt.Sprint("127.0.0.1:", lowest+(int64(os.Getpid())*100+portsTaken.Add(1))%count)
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

func startServer(t *testing.T, config string) *natsServer {
	s := &natsServer{t: t, dir: gridtest.TempDir(t), address: freeAddress(t)}
	config = "listen: " + s.address + "\n" + strings.ReplaceAll(config, "$STORE", fmt.Sprintf("%q", s.dir))
	must(t, os.WriteFile(filepath.Join(s.dir, "conf"), []byte(config), 0o600))
	t.Cleanup(s.kill)
	s.start()
	return s
}

func (s *natsServer) start() {
	program, err := os.Executable()
	must(s.t, err)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	must(s.t, err)
	defer func() { _ = log.Close() }()
	s.cmd = exec.Command(program, serverArgument, filepath.Join(s.dir, "conf"))
	s.cmd.Stdout, s.cmd.Stderr = log, log
	_, err = s.cmd.StdinPipe()
	must(s.t, err)
	must(s.t, s.cmd.Start())
	gridtest.Eventually(s.t, "a nats-server is ready", func() bool {
		text, _ := os.ReadFile(log.Name())
		if strings.Contains(string(text), "[FTL]") || len(text) > 0 && text[0] != '[' {
			s.t.Fatalf("nats-server says:\n%s", text)
		}
		return strings.Contains(string(text), "Server is ready")
	})
}

func (s *natsServer) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

func (s *natsServer) url() string { return "nats://grid:secret@" + s.address }

func connect(t *testing.T, url string) jetstream.JetStream {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond), nats.Timeout(hangs))
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(hangs))
	must(t, err)
	return js
}

type cluster struct {
	servers map[string]*natsServer
	url     string
	js      jetstream.JetStream
}

func startCluster(t *testing.T, size int) *cluster {
	var routes, urls []string
	for range size {
		routes = append(routes, freeAddress(t))
	}
	c := &cluster{servers: map[string]*natsServer{}}
	for i, route := range routes {
		name := fmt.Sprint("n", i)
		c.servers[name] = startServer(t, withJetStream+withUser+fmt.Sprintf(
			"server_name: %s\ncluster {name: test, listen: %q, routes: [\"nats://%s\"]}", name, route, strings.Join(routes, `", "nats://`)))
		urls = append(urls, c.servers[name].url())
	}
	c.url = strings.Join(urls, ",")
	c.js = connect(t, c.url)
	return c
}

// stepDown asks the leaders of a grid's streams to give way. One that has none just now is passed over.
func (c *cluster) stepDown(grid string) {
	for _, stream := range []string{"OBJ_gridstage_" + grid, "gridstage_" + grid} {
		_, _ = c.js.Conn().Request("$JS.API.STREAM.LEADER.STEPDOWN."+stream, nil, time.Second)
	}
}

// killLeader kills the server that leads a stream, and returns it.
func (c *cluster) killLeader(t *testing.T, stream string) (leader *natsServer) {
	gridtest.Eventually(t, stream+" has a leader", func() bool {
		if s, err := c.js.Stream(t.Context(), stream); err == nil {
			leader = c.servers[s.CachedInfo().Cluster.Leader]
		}
		return leader != nil
	})
	leader.kill()
	return leader
}
