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
	if err := checkAdvertised(config.Advertise); err != nil {
		return nil, err
	}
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
