package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

// longPoll is how long a call waits for something to happen.
const longPoll = 10 * time.Second

// These are how long calls wait for a store that is full or out of reach.
const (
	submitPatience = 30 * time.Second
	cancelPatience = 5 * time.Second
	readPatience   = 20 * time.Second
)

// A call is a method, and who may use it.
type call struct {
	roles []token.Role
	serve func(g *grid, caller api.Grant, request []byte) (answer any, err error)
}

var (
	// users may do anything to any job. AnyUser adds those who are confined to their own.
	users    = []token.Role{token.Owner, token.User}
	anyUser  = []token.Role{token.Owner, token.User, namedUser}
	workers  = []token.Role{token.Worker}
	everyone = slices.Concat(anyUser, workers)

	calls = map[string]call{}
)

func init() {
	allow(workers, api.Sync, (*grid).sync)
	allow(workers, api.Leave, (*grid).leave)
	allow(workers, api.Fence, (*grid).fence)
	allow(workers, api.AskDemand, (*grid).demand)
	allow(everyone, api.PutChunk, (*grid).putChunk)
	allow(everyone, api.GetChunk, (*grid).getChunk)

	allow(anyUser, api.Describe, (*grid).describe)
	allow(anyUser, api.Submit, (*grid).submit)
	allow(anyUser, api.Predict, (*grid).predict)
	allow(anyUser, api.Classes, (*grid).classes)
	allow(anyUser, api.Cancel, (*grid).cancelJobs)
	allow(anyUser, api.Requeue, (*grid).requeue)
	allow(users, api.SetDrain, (*grid).setDrain)
	allow(anyUser, api.Find, (*grid).resolve)
	allow(anyUser, api.Get, (*grid).get)
	allow(anyUser, api.List, (*grid).list)
	allow(anyUser, api.Await, (*grid).awaitJobs)
	allow(anyUser, api.ReadLog, (*grid).readLog)
	allow(anyUser, api.Inspect, (*grid).inspect)
	allow(anyUser, api.Tail, (*grid).tail)
	allow(anyUser, api.Segments, (*grid).listSegments)
	allow(anyUser, api.ReadSegment, (*grid).readSegment)
	allow(users, api.Prune, (*grid).prune)
	allow(users, api.Down, (*grid).down)
	allow(anyUser, api.Issue, (*grid).issueToken)
	allow(anyUser, api.Revoke, (*grid).revokeToken)
	allow(anyUser, api.Grants, (*grid).listTokens)
}

func allow[Q, A any](roles []token.Role, method api.Method[Q, A], serve func(*grid, context.Context, api.Grant, *Q) (*A, error)) {
	calls[string(method)] = call{roles, func(g *grid, caller api.Grant, data []byte) (any, error) {
		request := new(Q)
		if err := protocol.Decode(data, request); err != nil {
			return nil, err
		}
		return serve(g, g.life, caller, request)
	}}
}

// tryAgain is an error that passes, so the caller should repeat its call.
type tryAgain struct{ error }

// answer is the handler of all calls.
func (g *grid) answer(caller api.Grant, method string, request []byte, respond func([]byte)) {
	var reply api.Reply
	answer, err := g.serve(caller, method, request)
	if err == nil {
		reply.Answer, err = protocol.Encode(answer)
	}
	if err == nil && len(reply.Answer) > api.MaxMessage {
		err = fmt.Errorf("the answer to %s is too large for a message", method)
	}
	if err != nil {
		_, again := errors.AsType[tryAgain](err)
		reply = api.Reply{Error: err.Error(), BadInput: badinput.Is(err), Again: again || g.life.Err() != nil}
	}
	data, _ := protocol.Encode(&reply) // it holds only bytes and strings
	respond(data)
	if err == nil && method == string(api.Down) {
		g.stop(errDown)
	}
}

func (g *grid) serve(caller api.Grant, method string, request []byte) (any, error) {
	c, known := calls[method]
	switch {
	case !known:
		return nil, fmt.Errorf("this grid does not know the call %q; is its release older?", method)
	case !slices.Contains(c.roles, roleOf(caller)):
		return nil, fmt.Errorf("refused: %s token does not allow %s", roleOf(caller).Whose(), method)
	}
	serve := func() (any, error) { return c.serve(g, caller, request) }
	switch method {
	case string(api.PutChunk), string(api.GetChunk):
		return serve() // files do not depend on the journal
	case string(api.Inspect):
		return serve() // a status promises nothing, and must not wait for a large write
	case string(api.Sync), string(api.Leave), string(api.Await), string(api.SlurmWatch):
		answer, err := serve()
		if err != nil {
			return nil, err
		}
		return answer, g.commit()
	case string(api.Submit), string(api.Requeue), string(api.SlurmSubmit):
		return g.serveChange(serve, submitPatience)
	case string(api.Cancel), string(api.SetDrain), string(api.SlurmControl):
		return g.serveChange(serve, cancelPatience)
	}
	return g.serveAnyway(serve)
}

// serveChange answers when the change is stored, or else says what has become of it.
func (g *grid) serveChange(serve func() (any, error), patience time.Duration) (any, error) {
	answer, err := serve()
	if err != nil {
		return nil, err
	}
	if err := g.commitWithin(patience); err != nil {
		return nil, fmt.Errorf("the request is not stored yet, because %w; it takes effect when it is, unless the grid stops first", err)
	}
	return answer, nil
}

// serveAnyway is for the calls by which users see and cure the store's trouble.
// During that, their answers may be ahead of the store.
func (g *grid) serveAnyway(serve func() (any, error)) (any, error) {
	var answer any
	served := make(chan error, 1)
	go func() {
		var err error
		answer, err = serve()
		served <- err
	}()
	for tick := time.Tick(time.Second); ; {
		select {
		case err := <-served:
			if err == nil && g.commitWithin(0) != nil {
				err = context.Cause(g.life)
			}
			return answer, err
		case <-tick:
			if err := g.ledger.Outage(readPatience); err != nil {
				return nil, err
			}
		}
	}
}

// down only agrees. The grid stops once that is said: see answer.
func (*grid) down(context.Context, api.Grant, *api.None) (*api.None, error) {
	return &api.None{}, nil
}
