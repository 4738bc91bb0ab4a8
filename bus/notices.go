package bus

import (
	"time"

	"github.com/nats-io/nats.go"
)

// Notify sends a notice to whoever listens on a subject. It may be lost, so a
// notice should hold a whole state and be repeated.
func (c *Conn) Notify(subject string, notice []byte) { _ = c.nats.Publish(subject, notice) }

// Listen hands over the notices on a subject, one at a time, until stop is called.
// That also gives the notices sent so far a moment to leave.
func (c *Conn) Listen(subject string, handle func(notice []byte)) (stop func(), err error) {
	sub, err := c.nats.Subscribe(subject, func(m *nats.Msg) { handle(m.Data) })
	if err != nil {
		return nil, err
	}
	return func() {
		_ = sub.Unsubscribe() // it fails only on a closed connection
		if c.nats.IsConnected() {
			_ = c.nats.FlushTimeout(time.Second)
		}
	}, nil
}

// Online reports whether the connection is up, as far as this end knows.
func (c *Conn) Online() bool { return c.nats.IsConnected() }
