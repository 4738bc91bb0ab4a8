package bus

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"time"
)

// dialTimeout is how long a server may take to pick up, and then to greet.
const dialTimeout = 5 * time.Second

type dialer struct{ Endpoint }

// Dial implements nats.CustomDialer.
func (d dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout, Control: d.guard}).DialContext(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	conn = newSocket(conn)
	// A pinned server is our own, and one behind a WebSocket never speaks first.
	if !d.secure() || d.HandshakeFirst || d.Pin != "" || strings.Contains(d.URL, "wss://") {
		return conn, nil
	}
	return awaitGreeting(conn)
}

// awaitGreeting notices a server that waits for TLS while we wait for its greeting.
func awaitGreeting(conn net.Conn) (net.Conn, error) {
	reader := bufio.NewReader(conn)
	_ = conn.SetReadDeadline(time.Now().Add(dialTimeout)) // a closed connection fails the read too
	if _, err := reader.Peek(1); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the server sends no greeting (%w); if it has handshake_first, give --bus-handshake-first", err)
	}
	return bufferedConn{conn, reader}, conn.SetReadDeadline(time.Time{})
}

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(b []byte) (int, error) { return c.reader.Read(b) }
