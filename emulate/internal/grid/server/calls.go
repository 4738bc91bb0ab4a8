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

// A call is a method, who may use it, and how its answer waits for the store.
type call struct {
	roles   []token.Role
	storing storing
	serve   func(g *grid, caller api.Grant, request []byte) (answer any, err error)
}

// A storing serves a call, and holds its answer back for as long as the store must have.
type storing func(g *grid, serve func() (any, error)) (any, error)

// A callTable has the calls by the names of their methods.
type callTable map[string]call

func newCallTable() callTable {
	var (
		// Users may do anything to any job. AnyUser adds those who are confined to their own.
		users    = []token.Role{token.Owner, token.User}
		anyUser  = []token.Role{token.Owner, token.User, namedUser}
		workers  = []token.Role{token.Worker}
		everyone = slices.Concat(anyUser, workers)
	)
	t := callTable{}
	allow(t, workers, api.Sync, (*grid).sync, whenStored)
	allow(t, workers, api.Leave, (*grid).leave, whenStored)
	allow(t, workers, api.Fence, (*grid).fence, despiteTrouble)
	allow(t, workers, api.AskDemand, (*grid).demand, despiteTrouble)
	allow(t, everyone, api.PutChunk, (*grid).putChunk, atOnce)
	allow(t, everyone, api.GetChunk, (*grid).getChunk, atOnce)

	allow(t, anyUser, api.Submit, (*grid).submit, storedWithin(submitPatience))
	allow(t, anyUser, api.Requeue, (*grid).requeue, storedWithin(submitPatience))
	allow(t, anyUser, api.Cancel, (*grid).cancelJobs, storedWithin(cancelPatience))
	allow(t, users, api.SetDrain, (*grid).setDrain, storedWithin(cancelPatience))
	allow(t, anyUser, api.Await, (*grid).awaitJobs, whenStored)
	allow(t, anyUser, api.Inspect, (*grid).inspect, atOnce)

	allow(t, anyUser, api.Describe, (*grid).describe, despiteTrouble)
	allow(t, anyUser, api.Predict, (*grid).predict, despiteTrouble)
	allow(t, anyUser, api.Classes, (*grid).classes, despiteTrouble)
	allow(t, anyUser, api.Find, (*grid).resolve, despiteTrouble)
	allow(t, anyUser, api.Get, (*grid).get, despiteTrouble)
	allow(t, anyUser, api.List, (*grid).list, despiteTrouble)
	allow(t, anyUser, api.ListBackground, (*grid).listBackground, despiteTrouble)
	allow(t, anyUser, api.ReadLog, (*grid).readLog, despiteTrouble)
	allow(t, anyUser, api.Tail, (*grid).tail, despiteTrouble)
	allow(t, anyUser, api.Segments, (*grid).listSegments, despiteTrouble)
	allow(t, anyUser, api.ReadSegment, (*grid).readSegment, despiteTrouble)
	allow(t, users, api.Inject, (*grid).inject, despiteTrouble)
	allow(t, users, api.Prune, (*grid).prune, despiteTrouble)
	allow(t, users, api.Down, (*grid).down, despiteTrouble)

	allow(t, anyUser, api.Issue, (*grid).issueToken, despiteTrouble)
	allow(t, anyUser, api.Revoke, (*grid).revokeToken, despiteTrouble)
	allow(t, anyUser, api.Grants, (*grid).listTokens, despiteTrouble)
	allow(t, users, api.Listen, (*grid).issueListener, despiteTrouble)
	allow(t, users, api.GetCertificate, (*grid).certificate, despiteTrouble)

	allowSlurm(t, api.SlurmSubmit, (*grid).submitSlurm, storedWithin(submitPatience))
	allowSlurm(t, api.SlurmControl, (*grid).controlSlurm, storedWithin(cancelPatience))
	allowSlurm(t, api.SlurmWatch, (*grid).watchSlurm, whenStored)
	allowSlurm(t, api.SlurmJobs, (*grid).listSlurm, despiteTrouble)
	allowSlurm(t, api.SlurmOverview, (*grid).overview, despiteTrouble)
	allowSlurm(t, api.SlurmStartStep, (*grid).startStep, despiteTrouble)
	allowSlurm(t, api.SlurmEndStep, (*grid).endStep, despiteTrouble)
	return t
}

func allow[Q, A any](t callTable, roles []token.Role, method api.Method[Q, A], serve func(*grid, context.Context, api.Grant, *Q) (*A, error), how storing) {
	t[string(method)] = call{roles, how, func(g *grid, caller api.Grant, data []byte) (any, error) {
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
	c, known := g.calls[method]
	switch {
	case !known:
		return nil, fmt.Errorf("this grid does not know the call %q; is its release older?", method)
	case !slices.Contains(c.roles, roleOf(caller)):
		return nil, fmt.Errorf("refused: %s token does not allow %s", roleOf(caller).Whose(), method)
	}
	return c.storing(g, func() (any, error) { return c.serve(g, caller, request) })
}

// atOnce is for files, which do not depend on the journal, and for a status, which
// promises nothing and must not wait for a large write.
func atOnce(_ *grid, serve func() (any, error)) (any, error) { return serve() }

// whenStored waits for the store however long that takes.
func whenStored(g *grid, serve func() (any, error)) (any, error) {
	answer, err := serve()
	if err != nil {
		return nil, err
	}
	return answer, g.commit()
}

// storedWithin answers when the change is stored, or else says what has become of it.
func storedWithin(patience time.Duration) storing {
	return func(g *grid, serve func() (any, error)) (any, error) {
		answer, err := serve()
		if err != nil {
			return nil, err
		}
		if err := g.commitWithin(patience); err != nil {
			return nil, fmt.Errorf("the request is not stored yet, because %w; it takes effect when it is, unless the grid stops first", err)
		}
		return answer, nil
	}
}

// despiteTrouble is for the calls by which users see and cure the store's trouble.
// During that, their answers may be ahead of the store.
func despiteTrouble(g *grid, serve func() (any, error)) (any, error) {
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
			if err := g.storeOutage(readPatience); err != nil {
				return nil, err
			}
		}
	}
}

// down only agrees. The grid stops once that is said: see answer.
func (*grid) down(context.Context, api.Grant, *api.None) (*api.None, error) {
	return &api.None{}, nil
}
