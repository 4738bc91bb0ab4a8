package server

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/busserver"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

func (g *grid) issueListener(_ context.Context, caller api.Grant, _ *api.None) (*string, error) {
	t, err := g.access.Issue(api.Grant{Role: token.Listener, Parent: caller.ID})
	return new(t.Text()), err
}

func (g *grid) certificate(context.Context, api.Grant, *api.None) (*api.Certificate, error) {
	return g.access.Certificate()
}

// So many messages, and so much of them, may wait to be published.
const (
	maxUnpublished      = 8192
	maxUnpublishedBytes = 32 << 20
)

// An outlet reaches the listeners. See busserver.Outlet.
type outlet interface {
	HasListeners() bool
	Wanted(subject string) bool
	Publish(subject string, data []byte) error
}

// A publisher copies the actors' messages to those who have subscribed to them. It
// drops a message rather than make the clock wait. No message holds a job's
// environment, which the state keeps from the actors.
type publisher struct {
	outlet      outlet
	queue       chan *publication
	queuedBytes atomic.Int64
	dropped     atomic.Uint64
}

// A publication is a message as a listener gets it.
type publication struct {
	subject string

	Time protocol.Time      `msgpack:"time"`
	Step int                `msgpack:"step"`
	From protocol.Address   `msgpack:"from"`
	Seq  uint64             `msgpack:"seq"`
	To   protocol.Address   `msgpack:"to"`
	Kind string             `msgpack:"kind"`
	Body msgpack.RawMessage `msgpack:"body"`
	// Dropped counts the messages that were wanted and not published, since the grid started.
	Dropped uint64 `msgpack:"dropped"`
}

// startPublisher returns a publisher that works until ctx ends.
func startPublisher(ctx context.Context, to outlet) *publisher {
	p := &publisher{outlet: to, queue: make(chan *publication, maxUnpublished)}
	go func() {
		for {
			select {
			case next := <-p.queue:
				p.publish(next)
			case <-ctx.Done():
				return
			}
		}
	}()
	return p
}

// offer takes the sealed messages of a step, and never waits.
func (p *publisher) offer(step []protocol.Envelope) {
	if !p.outlet.HasListeners() {
		return
	}
	for i := range step {
		e := &step[i]
		subject := subjectOf(e)
		switch {
		case !p.outlet.Wanted(subject):
		case len(p.queue) == cap(p.queue) || p.queuedBytes.Load() > maxUnpublishedBytes:
			p.dropped.Add(1)
		default:
			p.queuedBytes.Add(int64(len(e.Body)))
			p.queue <- &publication{subject: subject, Time: e.Time, Step: e.Step, From: e.From, Seq: e.Seq, To: e.To, Kind: e.Kind, Body: bytes.Clone(e.Body)}
		}
	}
}

func (p *publisher) publish(message *publication) {
	p.queuedBytes.Add(-int64(len(message.Body)))
	message.Dropped = p.dropped.Load()
	data, err := msgpack.Marshal(message) // protocol.Encode would leave out the zeros
	if err != nil || p.outlet.Publish(message.subject, data) != nil {
		p.dropped.Add(1)
	}
}

// subjectOf returns such as messages.start.site.lyon. What NATS would take for a
// separator or a wildcard becomes an underscore.
func subjectOf(e *protocol.Envelope) string {
	return busserver.MessagesPrefix + strings.Map(func(r rune) rune {
		switch {
		case r == '/':
			return '.'
		case strings.ContainsRune(".*>", r), unicode.IsSpace(r), unicode.IsControl(r):
			return '_'
		}
		return r
	}, e.Kind+"/"+string(e.To))
}
