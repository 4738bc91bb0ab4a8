package bus

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Endpoint is the address of a bus and the credentials for it. It is a secret:
// keep it out of logs, arguments and environments. It names no file, so it holds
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

// Conn is a connection to a bus. Once made, it reconnects for ever.
type Conn struct {
	nats *nats.Conn
}

// Connect connects under a name, which the server shows in its monitoring. The
// extra options override its own.
func Connect(to Endpoint, name string, extra ...nats.Option) (*Conn, error) {
	options, err := to.options()
	if err != nil {
		return nil, fmt.Errorf("the credentials for the bus at %s: %w", to, err)
	}
	options = append(options,
		nats.Name(name),
		// A busy server may be slow to log us in, but an address that does not
		// answer at all should soon give way to the next.
		nats.Timeout(startTimeout),
		nats.SetCustomDialer(&dialer{net.Dialer{Timeout: 5 * time.Second, Control: to.guard}}),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100*time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 200*time.Millisecond),
		// The default handler prints. What it reports is a lost message, and
		// those are sent again.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	)
	// Only a ping shows that a connection was cut without a word. That cannot
	// happen on loopback, where the pings of a hundred idle actors would add up.
	if !strings.Contains(to.String(), "//127.0.0.1:") {
		options = append(options, nats.PingInterval(10*time.Second))
	}
	conn, err := nats.Connect(to.URL, append(options, extra...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to the bus at %s: %w", to, withoutURL(err))
	}
	return &Conn{nats: conn}, nil
}

type dialer struct{ net.Dialer }

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := d.Dialer.Dial(network, address)
	return newSocket(conn), err
}

// NATS returns the connection underneath, for what is not a round.
func (c *Conn) NATS() *nats.Conn { return c.nats }

// Close closes the connection.
func (c *Conn) Close() { c.nats.Close() }
