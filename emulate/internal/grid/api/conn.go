package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// callTimeout is when a call is sent again although its connection seems sound.
	callTimeout = 2 * time.Minute
	retryWait   = 100 * time.Millisecond
)

// MaxMessage bounds a request and an answer.
const MaxMessage = 16 << 20

// ErrRefused says that a grid does not know a token.
var ErrRefused = errors.New("the grid refuses this token: it is wrong, or was revoked or has expired")

// ErrUnreachable says that a grid did not answer in time.
var ErrUnreachable = errors.New("the grid does not answer")

// The bearer of a token may publish only under its CallPrefix, and subscribe only
// under its InboxPrefix and AskPrefix. So a subject proves who is speaking.

// CallPrefix is followed by the name of a method.
func CallPrefix(tokenID string) string { return "call." + tokenID }

// InboxPrefix is where answers go.
func InboxPrefix(tokenID string) string { return "inbox." + tokenID }

// AskPrefix is followed by a worker's name. The grid asks for logs there.
func AskPrefix(tokenID string) string { return "ask." + tokenID }

// Conn is a connection to a grid. It outlives restarts of the grid.
type Conn struct {
	Token token.Token
	// Patience is how long a call tries to reach the grid. Zero is for ever.
	Patience time.Duration

	nats *nats.Conn
	mu   sync.Mutex
	link context.Context // done when the present connection is lost
	cut  context.CancelFunc
}

// Dial connects, and keeps trying for as long as patience.
func Dial(ctx context.Context, t token.Token, patience time.Duration) (*Conn, error) {
	c := &Conn{Token: t}
	c.relink()
	for deadline := time.Now().Add(patience); ; {
		conn, err := bus.Connect(t.Endpoint, string(t.Role),
			nats.CustomInboxPrefix(InboxPrefix(t.ID)),
			nats.DontRandomize(),
			nats.PingInterval(10*time.Second), // even loopback may be the end of a tunnel
			// A call is sent again, so nothing need be kept for a reconnection.
			nats.ReconnectBufSize(-1),
			nats.DisconnectErrHandler(func(*nats.Conn, error) { c.relink() }))
		_, impostor := errors.AsType[*tls.CertificateVerificationError](err)
		switch {
		case err == nil:
			c.nats = conn.NATS()
			return c, nil
		case errors.Is(err, nats.ErrAuthorization):
			return nil, ErrRefused
		case impostor:
			return nil, err
		case time.Now().After(deadline):
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		if err := Sleep(ctx, retryWait); err != nil {
			return nil, err
		}
	}
}

func (c *Conn) relink() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut != nil {
		c.cut()
	}
	c.link, c.cut = context.WithCancel(context.Background())
}

// Link returns a context that ends when the present connection does.
func (c *Conn) Link() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// Connected reports whether the grid is within reach just now.
func (c *Conn) Connected() bool { return c.nats.IsConnected() }

// Close ends the connection.
func (c *Conn) Close() { c.nats.Close() }

// ServeLogs answers the grid's questions to a worker about its running processes.
func (c *Conn) ServeLogs(worker string, read func(*LogRequest) []byte) error {
	_, err := c.nats.Subscribe(AskPrefix(c.Token.ID)+"."+worker, func(m *nats.Msg) {
		var r LogRequest
		if protocol.Decode(m.Data, &r) == nil {
			_ = m.Respond(read(&r)) // the user asks again
		}
	})
	return err
}

// Method is a call with requests of type Q and answers of type A. Making a call
// twice does no harm, so one that got no answer is simply made again.
type Method[Q, A any] string

// Reply carries an answer, or the reason for none.
type Reply struct {
	Answer   []byte `msgpack:"answer"`
	Error    string `msgpack:"error"`
	BadInput bool   `msgpack:"bad_input"`
	// Again says that the call should be repeated: the grid is stopping, or waits for room.
	Again bool `msgpack:"again"`
}

// Call returns the grid's answer to a request.
func (m Method[Q, A]) Call(ctx context.Context, c *Conn, request *Q) (*A, error) {
	data, err := protocol.Encode(request)
	if err != nil {
		return nil, err
	}
	reply, err := c.call(ctx, string(m), data)
	switch {
	case err != nil:
		return nil, err
	case reply.BadInput:
		return nil, &badinput.Error{Cause: reply.Error}
	case reply.Error != "":
		return nil, errors.New(reply.Error)
	}
	answer := new(A)
	return answer, protocol.Decode(reply.Answer, answer)
}

func (c *Conn) call(ctx context.Context, method string, data []byte) (*Reply, error) {
	var failing time.Time
	for {
		reply, err := c.try(ctx, CallPrefix(c.Token.ID)+"."+method, data)
		if failing.IsZero() {
			failing = time.Now()
		}
		switch {
		case err == nil && !reply.Again:
			return reply, nil
		case errors.Is(err, nats.ErrMaxPayload):
			return nil, err
		case c.nats.IsClosed():
			// It gives up reconnecting only when it is refused.
			return nil, ErrRefused
		case c.Patience > 0 && time.Since(failing) > c.Patience:
			return nil, fmt.Errorf("%w at %s", ErrUnreachable, c.Token.Endpoint)
		}
		if err := Sleep(ctx, retryWait); err != nil {
			return nil, err
		}
	}
}

func (c *Conn) try(ctx context.Context, subject string, data []byte) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(c.Link(), cancel)()
	// A channel is filled by the reader of the connection itself. With a request
	// of nats.go, the news of a lost connection could overtake its last answer.
	answers := make(chan *nats.Msg, 1)
	inbox, err := c.nats.ChanSubscribe(c.nats.NewInbox(), answers)
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // it fails once the connection is closed
	if err := c.nats.PublishRequest(subject, inbox.Subject, data); err != nil {
		return nil, err
	}
	var m *nats.Msg
	select {
	case m = <-answers:
	case <-ctx.Done():
		if len(answers) == 0 {
			return nil, ctx.Err()
		}
		m = <-answers
	}
	if len(m.Data) == 0 {
		return nil, nats.ErrNoResponders
	}
	reply := new(Reply)
	return reply, protocol.Decode(m.Data, reply)
}

// Sleep waits for d, and returns the cause if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
