package bus

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// Core NATS may lose a message. So requests are numbered as rounds and sent
// again until answered, and a repeated round is answered from the last reply.
// Each request is thus handled exactly once.
const (
	firstResend = 20 * time.Millisecond
	lastResend  = time.Second
	// hello is the round of the frame by which a server says that it listens.
	hello = 0
	// backlog is how many frames may wait to be read. More are lost.
	backlog = 512
)

func replySubject(subject string) string { return subject + ".reply" }

// Peer calls the one process that serves a subject. Only one Call may be under
// way at a time.
type Peer struct {
	conn    *Conn
	subject string
	sub     *nats.Subscription
	frames  chan *nats.Msg
	timer   *time.Timer
	round   uint64
	heard   atomic.Bool
	// usual is about the longest that recent replies have taken.
	usual time.Duration
}

// Dial returns the Peer that serves subject, or will. No other may be dialled
// for that subject, ever.
func (c *Conn) Dial(subject string) (*Peer, error) {
	p := &Peer{conn: c, subject: subject, frames: make(chan *nats.Msg, backlog), timer: time.NewTimer(lastResend)}
	var err error
	p.sub, err = c.nats.ChanSubscribe(replySubject(subject), p.frames)
	return p, c.explain(err)
}

// Call sends a request and waits for its reply until ctx is done or the bus
// refuses. After an error it is unknown whether the request was handled.
func (p *Peer) Call(ctx context.Context, request []byte) ([]byte, error) {
	p.round++
	reply := assembly{round: p.round}
	// A process that is far away or has much to do must not get every request twice.
	began, patience := time.Now(), min(firstResend+2*p.usual, lastResend)
	for wait := patience; ; wait = min(2*wait, lastResend) {
		if err := p.conn.publish(p.subject, p.round, request); err != nil {
			return nil, err
		}
		p.timer.Reset(wait)
		if data, whole, err := p.await(ctx, &reply); whole || err != nil {
			p.usual = max(p.usual-p.usual/4, min(time.Since(began), patience))
			return data, err
		}
	}
}

// await gathers the reply, and gives up when it is time to ask again.
func (p *Peer) await(ctx context.Context, reply *assembly) (data []byte, whole bool, err error) {
	for {
		select {
		case <-ctx.Done():
			return nil, false, context.Cause(ctx)
		case <-p.conn.accepted.Done():
			return nil, false, context.Cause(p.conn.accepted)
		case <-p.timer.C:
			return nil, false, nil
		case msg := <-p.frames:
			p.heard.Store(true)
			f, ok := parseFrame(msg.Data)
			if ok && f.round == hello {
				return nil, false, nil
			}
			if ok && f.round == p.round {
				if data, whole := reply.add(f); whole {
					return data, true, nil
				}
			}
		}
	}
}

// Heard reports whether anything has ever come from the process.
func (p *Peer) Heard() bool { return p.heard.Load() }

// BusWorks reports whether the NATS server answers in time. While it does not,
// the process cannot be blamed for its silence.
func (p *Peer) BusWorks(ctx context.Context, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return p.conn.nats.IsConnected() && p.conn.nats.FlushWithContext(ctx) == nil
}

// Close releases the Peer.
func (p *Peer) Close() {
	p.timer.Stop()
	_ = p.sub.Unsubscribe() // it fails only on a closed connection
}

// Serve answers the calls to subject, one at a time, until ctx is done, handle
// fails or the bus refuses.
func (c *Conn) Serve(ctx context.Context, subject string, handle func(request []byte) ([]byte, error)) error {
	frames := make(chan *nats.Msg, backlog)
	sub, err := c.nats.ChanSubscribe(subject, frames)
	if err != nil {
		return c.explain(err)
	}
	defer func() { _ = sub.Unsubscribe() }()

	var (
		request  assembly
		answered uint64 = hello
		reply    []byte
	)
	replies := replySubject(subject)
	err = c.publish(replies, hello, nil)
	for err == nil {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.accepted.Done():
			return context.Cause(c.accepted)
		case msg := <-frames:
			f, ok := parseFrame(msg.Data)
			if ok && f.round == answered && f.part == 0 {
				err = c.publish(replies, answered, reply)
			}
			if !ok || f.round <= answered {
				continue
			}
			if data, whole := request.add(f); whole {
				if reply, err = handle(data); err == nil {
					answered = f.round
					err = c.publish(replies, answered, reply)
				}
			}
		}
	}
	return err
}
