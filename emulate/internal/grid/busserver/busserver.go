// Package busserver is the NATS server of a standing grid, and decides who gets in.
// Every connection needs TLS and a token, and lands in the account of its role:
// one for users, one for actors, one for the store, and one for each real site.
// Accounts share no subjects. The server does not know what a call means.
package busserver

import (
	"cmp"
	"errors"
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

// Config says where a server is.
type Config struct {
	// Dir holds its secrets and its store. Only one server can use it at a time.
	Dir string
	// Listen is HOST:PORT. Advertise lists the addresses to put in tokens, with
	// commas, if clients reach the server by others.
	// Both default to what they were last time.
	Listen, Advertise string
	// Store turns JetStream on.
	Store bool
	Log   *zap.Logger
}

// Server is safe for concurrent use.
type Server struct {
	config Config
	lock   *os.File
	nats   *server.Server
	store  *store
	// local and public are the URLs for this machine and for all.
	local, public string

	mu      sync.Mutex
	secrets *secrets
	clients map[string][]uint64 // the connections of each token, some of them closed

	connsMu sync.Mutex
	conns   map[string]*nats.Conn // by account
	handler Handler
}

// Open starts a server.
func Open(config Config) (_ *Server, err error) {
	s := &Server{config: config, clients: map[string][]uint64{}, conns: map[string]*nats.Conn{}}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, badinput.Wrap(err)
	}
	if s.lock, err = lock(config.Dir); errors.Is(err, disk.ErrLocked) {
		return nil, badinput.Errorf(config.Dir, 0, "a grid or a bus is already up in this folder; stop it first, or give another --dir")
	} else if err != nil {
		return nil, badinput.Wrap(err)
	}
	if s.secrets, err = loadSecrets(config.Dir); err == nil {
		err = s.start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// lock waits a little for a predecessor that is just stopping.
func lock(dir string) (*os.File, error) {
	for deadline := time.Now().Add(3 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if f, err := disk.Lock(dir); !errors.Is(err, disk.ErrLocked) || time.Now().After(deadline) {
			return f, err
		}
	}
}

func (s *Server) start() error {
	kept := s.secrets
	if s.config.Listen != "" {
		kept.Advertise = ""
	}
	kept.Advertise = cmp.Or(s.config.Advertise, kept.Advertise)
	host, port, err := listenAddress(s.config.Listen, kept.Listen)
	if err != nil {
		return err
	}
	if err := s.serve(host, port); err != nil {
		return err
	}
	bound := strconv.Itoa(s.nats.Addr().(*net.TCPAddr).Port)
	kept.Listen = net.JoinHostPort(host, bound)
	s.local, s.public = urls(host, bound, kept.Advertise)
	return kept.save(s.config.Dir)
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

func (s *Server) serve(host string, port int) error {
	tlsConfig, err := s.secrets.tls()
	if err != nil {
		return err
	}
	s.store = newStore(s.config)
	s.nats, err = server.NewServer(&server.Options{
		Host: host, Port: port,
		TLSConfig: tlsConfig, TLSTimeout: slow.Seconds(),
		CustomClientAuthentication: authenticator{s}, AuthTimeout: slow.Seconds(),
		MaxPayload: maxPayload, WriteDeadline: slow,
		JetStream: s.config.Store, StoreDir: s.config.Dir,
		// By default a write reaches the disk within two minutes.
		SyncAlways: true,
		// The default is a share of what is free at the start, and so shrinks as
		// the store grows. The grid watches the disk itself.
		JetStreamMaxStore: maxStore, JetStreamMaxMemory: maxMemory,
		NoSigs: true,
	})
	if err != nil {
		return err
	}
	log := newServerLog(s.config.Log, s.store.fail)
	s.nats.SetLogger(log, false, false)
	s.nats.Start()
	select {
	case err := <-log.fatal:
		return err
	default:
	}
	if !s.nats.ReadyForConnections(slow) {
		return errors.New("the embedded nats-server did not start")
	}
	s.store.watch(s.nats)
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
func (s *Server) Grid() string { return s.secrets.Grid }

// Secret returns one that is the same at each start, and lets nobody in here.
func (s *Server) Secret(purpose string) string {
	_, secret, _ := strings.Cut(s.secrets.password("for "+purpose), ".")
	return secret
}

// Address returns where the server listens.
func (s *Server) Address() string { return s.secrets.Listen }

// Close ends all connections, and frees the folder.
func (s *Server) Close() {
	s.connsMu.Lock()
	for _, conn := range s.conns {
		_ = conn.FlushTimeout(time.Second) // a last answer is a courtesy
		conn.Close()
	}
	s.connsMu.Unlock()
	if s.nats != nil {
		s.store.stopWatching()
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	_ = s.lock.Close()
}
