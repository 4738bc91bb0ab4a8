package ledger

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

const (
	// A try that gets no answer within firstTimeout is made again with twice as
	// long, so that a lost message costs little and a slow disk still gets through.
	// No try moves more than one message.
	firstTimeout = 3 * time.Second
	lastTimeout  = 24 * time.Second
	retryWait    = 250 * time.Millisecond
	// refusalPatience is how long a refusal must last to be believed. A cluster
	// that is starting gives some that pass.
	refusalPatience = 4 * time.Second
)

// The codes of JetStream's errors that its client has no names for.
const (
	codeAccountFull       jetstream.ErrorCode = 10002
	codeNoPeers           jetstream.ErrorCode = 10005
	codeServerFull        jetstream.ErrorCode = 10023
	codeTooManyStreams    jetstream.ErrorCode = 10027
	codeNoStorage         jetstream.ErrorCode = 10047
	codeNotClustered      jetstream.ErrorCode = 10074
	codeMaxBytesRequired  jetstream.ErrorCode = 10113
	codeNoTier            jetstream.ErrorCode = 10120
	codeMaxBytesTooLarge  jetstream.ErrorCode = 10122
	codeWriteIsOnItsWay   jetstream.ErrorCode = 10164
	codeWrongLastSequence                     = jetstream.JSErrCodeStreamWrongLastSequence
)

// ErrFull is in the error of a write that found no room. The same write may be
// made again. Reading and deleting go on working.
var ErrFull = errors.New("the store is full")

// final marks an error that trying again will not cure.
type final struct{ error }

func codeOf(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// fullness returns an ErrFull with the server's words if err is for lack of room, and else nil.
func fullness(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	switch {
	case !ok:
		return nil
	case refusal.ErrorCode == codeAccountFull, refusal.ErrorCode == codeServerFull:
		return fmt.Errorf("%w (%s): prune the grid, or have JetStream's limit raised", ErrFull, refusal.Description)
	case strings.Contains(refusal.Description, "maximum bytes exceeded"):
		return fmt.Errorf("%w (%s): prune the grid, or raise --bus-max-bytes", ErrFull, refusal.Description)
	case strings.Contains(refusal.Description, "no space left"):
		return fmt.Errorf("%w (%s): free some of its disk", ErrFull, refusal.Description)
	}
	return nil
}

// isRefusal reports whether the server finds fault with the request itself.
func isRefusal(err error) bool {
	if _, ok := errors.AsType[openRefusal](err); ok {
		return true
	}
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.Code == http.StatusBadRequest && !isConflict(err)
}

func isConflict(err error) bool {
	return codeOf(err) == codeWrongLastSequence || codeOf(err) == codeWriteIsOnItsWay
}

// retry tries until it succeeds, finds no room or is refused. A cluster that
// elects a leader stops the grid for a while, but loses nothing.
func (s *store) retry(ctx context.Context, what string, try func(context.Context) error) error {
	var failing outage
	defer s.outages.end(&failing)
	var refusedSince time.Time
	for tries, timeout := 1, firstTimeout; ; tries++ {
		began := time.Now()
		bounded, cancel := context.WithTimeout(ctx, timeout)
		err := try(bounded)
		if bounded.Err() != nil {
			timeout = min(2*timeout, lastTimeout)
		}
		cancel()
		if f, ok := errors.AsType[final](err); ok {
			return f.error
		}
		if !isRefusal(err) {
			refusedSince = time.Time{}
		} else if refusedSince.IsZero() {
			refusedSince = began
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case fullness(err) != nil:
			return fullness(err)
		case errors.Is(err, nats.ErrMaxPayload), isRefusal(err) && time.Since(refusedSince) > refusalPatience:
			return fmt.Errorf("cannot %s: %w", what, err)
		case tries > 2 && tries&(tries-1) == 0:
			s.log.Warn("cannot "+what+" yet", zap.Error(err))
		}
		s.outages.note(&failing, began, fmt.Errorf("the grid cannot %s just now: %w", what, err))
		if err := api.Sleep(ctx, retryWait); err != nil {
			return err
		}
	}
}

// An outage is the failure of an operation that is still being tried.
type outage struct {
	since time.Time
	err   error
}

type outages struct {
	mu  sync.Mutex
	all map[*outage]bool
}

func (o *outages) note(failing *outage, began time.Time, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if failing.err == nil {
		failing.since = began
	}
	failing.err, o.all[failing] = err, true
}

func (o *outages) end(failing *outage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.all, failing)
}

// Outage returns the error of an operation that has kept failing for longer than
// least, or nil.
func (l *Ledger) Outage(least time.Duration) error {
	o := &l.store.outages
	o.mu.Lock()
	defer o.mu.Unlock()
	for failing := range o.all {
		if time.Since(failing.since) > least {
			return failing.err
		}
	}
	return nil
}
