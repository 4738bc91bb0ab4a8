// Package busserver is the NATS server of a standing grid, and decides who gets in.
// Every connection needs TLS and a token, and lands in the account of its role:
// one for users, one for actors, one for the store, and one for each real site.
// Accounts share no subjects. The gate does not know what a call means.
package busserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

const (
	// maxPayload leaves room for the wrapping of an answer.
	maxPayload = api.MaxMessage + 1024
	// slow is how long a busy machine may take over what should be quick.
	slow = time.Minute
)

// Config says where a gate is.
type Config struct {
	// Dir holds its secrets and its store. Only one gate can use it at a time.
	Dir string
	// Listen is HOST:PORT. Advertise lists the addresses to put in tokens, with
	// commas, if clients reach the gate by others.
	// Both default to what they were last time.
	Listen, Advertise string
	// Store turns JetStream on.
	Store bool
	Log   *zap.Logger
}

// Gate is safe for concurrent use.
type Gate struct {
	config Config
	lock   *os.File
	server *server.Server
	// local and public are the URLs for this machine and for all.
	local, public string

	mu      sync.Mutex
	secrets *secrets
	clients map[string][]uint64 // the connections of each token, some of them closed

	desksMu sync.Mutex
	desks   map[string]*nats.Conn // by account
	handler Handler
}

// Open starts a gate.
func Open(config Config) (_ *Gate, err error) {
	g := &Gate{config: config, clients: map[string][]uint64{}, desks: map[string]*nats.Conn{}}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, badinput.Wrap(err)
	}
	if g.lock, err = lock(config.Dir); errors.Is(err, disk.ErrLocked) {
		return nil, badinput.Errorf(config.Dir, 0, "a grid or a bus is already up in this folder; stop it first, or give another --dir")
	} else if err != nil {
		return nil, badinput.Wrap(err)
	}
	if g.secrets, err = loadSecrets(config.Dir); err == nil {
		err = g.start()
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// lock waits a little for a predecessor that is just stopping.
func lock(dir string) (*os.File, error) {
	for deadline := time.Now().Add(3 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if f, err := disk.Lock(dir); !errors.Is(err, disk.ErrLocked) || time.Now().After(deadline) {
			return f, err
		}
	}
}

func (g *Gate) start() error {
	s := g.secrets
	if g.config.Listen != "" {
		s.Advertise = ""
	}
	s.Advertise = cmp.Or(g.config.Advertise, s.Advertise)
	host, port, err := listenAddress(g.config.Listen, s.Listen)
	if err != nil {
		return err
	}
	if err := g.serve(host, port); err != nil {
		return err
	}
	bound := strconv.Itoa(g.server.Addr().(*net.TCPAddr).Port)
	s.Listen = net.JoinHostPort(host, bound)
	g.local, g.public = urls(host, bound, s.Advertise)
	return s.save(g.config.Dir)
}

// listenAddress keeps the last port when any will do, so that old tokens hold.
func listenAddress(given, last string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(cmp.Or(given, last, "127.0.0.1:0"))
	if _, lastPort, _ := net.SplitHostPort(last); digits == "0" && lastPort != "" {
		digits = lastPort
	}
	n, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil {
		return "", 0, badinput.Errorf("--listen", 0, "give HOST:PORT, such as 0.0.0.0:7422, not %q", given)
	}
	return cmp.Or(host, "0.0.0.0"), cmp.Or(int(n), server.RANDOM_PORT), nil
}

func (g *Gate) serve(host string, port int) error {
	tlsConfig, err := g.secrets.tls()
	if err != nil {
		return err
	}
	if g.config.Store {
		boundHeap()
	}
	g.server, err = server.NewServer(&server.Options{
		Host: host, Port: port,
		TLSConfig: tlsConfig, TLSTimeout: slow.Seconds(),
		CustomClientAuthentication: doorman{g}, AuthTimeout: slow.Seconds(),
		MaxPayload: maxPayload, WriteDeadline: slow,
		JetStream: g.config.Store, StoreDir: g.config.Dir,
		// By default a write reaches the disk within two minutes.
		SyncAlways: true,
		// The default is a share of what is free at the start, and so shrinks as
		// the store grows. The grid watches the disk itself.
		JetStreamMaxStore: 1 << 60, JetStreamMaxMemory: 1 << 20,
		NoSigs: true,
	})
	if err != nil {
		return err
	}
	log := &serverLog{Logger: g.config.Log.Named("nats"), fatal: make(chan error, 1)}
	g.server.SetLogger(log, false, false)
	g.server.Start()
	select {
	case err := <-log.fatal:
		return err
	default:
	}
	if !g.server.ReadyForConnections(slow) {
		return errors.New("the embedded nats-server did not start")
	}
	return nil
}

// urls returns how to reach a listener from this machine, and from any.
func urls(host, port, advertise string) (local, public string) {
	url := func(host string) string { return "tls://" + net.JoinHostPort(host, port) }
	local, public = url(host), url(host)
	if net.ParseIP(host).IsUnspecified() {
		local = url("127.0.0.1")
		// We cannot know which name a client can use, so it tries them in turn.
		var all []string
		addresses, _ := net.InterfaceAddrs()
		for _, a := range addresses {
			if ip, ok := a.(*net.IPNet); ok && ip.IP.To4() != nil && ip.IP.IsGlobalUnicast() {
				all = append(all, url(ip.IP.String()))
			}
		}
		if name, err := os.Hostname(); err == nil {
			all = append(all, url(name))
		}
		public = strings.Join(append(all, local), ",")
	}
	if advertise == "" {
		return local, public
	}
	all := strings.Split(advertise, ",")
	for i, address := range all {
		if _, _, err := net.SplitHostPort(address); err == nil {
			all[i] = "tls://" + address
		} else {
			all[i] = url(address)
		}
	}
	return local, strings.Join(all, ",")
}

// Grid returns the id of the grid, which is not secret.
func (g *Gate) Grid() string { return g.secrets.Grid }

// Secret returns one that is the same at each start, and lets nobody in here.
func (g *Gate) Secret(purpose string) string {
	_, secret, _ := strings.Cut(g.secrets.password("for "+purpose), ".")
	return secret
}

// Address returns where the gate listens.
func (g *Gate) Address() string { return g.secrets.Listen }

// Close ends all connections, and frees the folder.
func (g *Gate) Close() {
	g.desksMu.Lock()
	for _, desk := range g.desks {
		_ = desk.FlushTimeout(time.Second) // a last answer is a courtesy
		desk.Close()
	}
	g.desksMu.Unlock()
	if g.server != nil {
		g.server.Shutdown()
		g.server.WaitForShutdown()
	}
	_ = g.lock.Close()
}

// serverLog keeps the server's chatter for debugging, and its reason not to start.
type serverLog struct {
	*zap.Logger
	fatal chan error
}

func (l *serverLog) Noticef(string, ...any)            {}
func (l *serverLog) Debugf(string, ...any)             {}
func (l *serverLog) Tracef(string, ...any)             {}
func (l *serverLog) Warnf(format string, args ...any)  { l.Sugar().Debugf(format, args...) }
func (l *serverLog) Errorf(format string, args ...any) { l.Sugar().Debugf(format, args...) }

func (l *serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf("embedded nats-server: "+format, args...):
	default:
	}
}
