package bus

import (
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
)

// Endpoint is the address of a bus and the credentials for it. It is a secret:
// keep it out of logs, arguments and environments.
type Endpoint struct {
	// URL may list the servers of a cluster, with commas, and may hold a user
	// and password.
	URL   string
	Token string
}

var userInfo = regexp.MustCompile(`[^/,]*@`)

// String returns the URL without credentials.
func (e Endpoint) String() string { return userInfo.ReplaceAllString(e.URL, "") }

// Conn is a connection to a bus. Once made, it reconnects for ever.
type Conn struct {
	nats *nats.Conn
}

// Connect connects under a name, which the server shows in its monitoring.
func Connect(to Endpoint, name string) (*Conn, error) {
	options := []nats.Option{
		nats.Name(name),
		nats.Timeout(startTimeout),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100 * time.Millisecond),
		// The default handler prints. What it reports is a lost message, and
		// those are sent again.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
	if to.Token != "" {
		options = append(options, nats.Token(to.Token))
	}
	conn, err := nats.Connect(to.URL, options...)
	if err != nil {
		return nil, fmt.Errorf("connect to the bus at %s: %w", to, err)
	}
	return &Conn{nats: conn}, nil
}

// Close closes the connection.
func (c *Conn) Close() { c.nats.Close() }
