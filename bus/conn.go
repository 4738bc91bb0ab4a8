package bus

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// Endpoint is the address of a bus and the credentials for it. It is a secret:
// keep it out of logs, arguments and environments. It needs no file, so it holds
// on any machine.
type Endpoint struct {
	// URL may list the servers of a cluster, with commas, and may hold a user
	// and password.
	URL   string `msgpack:"url"`
	Token string `msgpack:"token"`
	// Creds is the text of a NATS credentials file, and NKey of a seed file.
	Creds string `msgpack:"creds"`
	NKey  string `msgpack:"nkey"`

	// Pin is the SHA-256 of the only certificate to accept, in hexadecimal.
	Pin string `msgpack:"pin"`
	// CA holds the authorities to trust, and Cert and Key the client's own
	// certificate, all as PEM.
	CA   string `msgpack:"ca"`
	Cert string `msgpack:"cert"`
	Key  string `msgpack:"key"`
	// HandshakeFirst is for a server that expects TLS before it says anything.
	HandshakeFirst bool `msgpack:"handshake_first"`

	// These name the files on this machine that Creds, Cert and Key came from, if
	// any. Each connection reads them again, so they can be renewed.
	CredsFile string `msgpack:"-"`
	CertFile  string `msgpack:"-"`
	KeyFile   string `msgpack:"-"`
}

// String returns the URL without credentials.
func (e Endpoint) String() string {
	servers := strings.Split(e.URL, ",")
	for i, server := range servers {
		if at := strings.LastIndex(server, "@"); at >= 0 {
			servers[i] = server[at+1:]
			if scheme, _, found := strings.Cut(server[:at], "://"); found {
				servers[i] = scheme + "://" + servers[i]
			}
		}
	}
	return strings.Join(servers, ",")
}

// Conn is a connection to a bus. Once made, it reconnects until it is refused.
type Conn struct {
	nats     *nats.Conn
	endpoint Endpoint
	*verdict
}

// A verdict is whether the server still accepts a connection.
type verdict struct {
	// accepted ends, by refuse, with the server's first refusal.
	accepted context.Context
	refuse   context.CancelCauseFunc
	closing  atomic.Bool
}

// Connect connects under a name, which the server shows in its monitoring. The
// extra options override its own.
func Connect(to Endpoint, name string, extra ...nats.Option) (*Conn, error) {
	options, err := to.options()
	if err != nil {
		return nil, fmt.Errorf("the credentials for the bus at %s: %w", to, err)
	}
	c := &Conn{endpoint: to, verdict: new(verdict)}
	c.accepted, c.refuse = context.WithCancelCause(context.Background())
	options = append(options,
		nats.Name(name),
		// A busy server may be slow to log us in, but an address that does not
		// answer at all should soon give way to the next.
		nats.Timeout(startTimeout),
		nats.SetCustomDialer(dialer{to}),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 200*time.Millisecond),
		nats.ErrorHandler(c.noteError),
		nats.ClosedHandler(c.noteClosed),
	)
	// Only a ping shows that a connection was cut without a word. That cannot
	// happen on loopback, where the pings of a hundred idle actors would add up.
	if !strings.Contains(to.String(), "//127.0.0.1:") {
		options = append(options, nats.PingInterval(10*time.Second))
	}
	c.nats, err = nats.Connect(to.URL, append(options, extra...)...)
	if err != nil {
		err = withoutURL(err)
		return nil, cmp.Or(to.refusal(err), fmt.Errorf("connect to the bus at %s: %w", to, err))
	}
	return c, nil
}

// NATS returns the connection underneath, for what is not a round.
func (c *Conn) NATS() *nats.Conn { return c.nats }

// Close closes the connection.
func (c *Conn) Close() {
	c.closing.Store(true)
	c.nats.Close()
}
