// Package external lets a scheduler in another process stand in for a policy.
// It owns the JSON that such a scheduler reads and writes. It does not know how
// that travels, and the actors that use it do not know that their policy is away.
//
// A policy is a plain call, but an answer from outside is a message, which comes
// two steps later. So the actor's Receive runs as a coroutine, which a proxy
// suspends in the middle of that call. Nothing runs concurrently, and the state
// of the actor still follows from its messages alone.
package external

import (
	"errors"
	"fmt"
	"iter"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the messages of the port to r.
func Register(r *actors.Registry) { r.Messages(&protocol.Question{}, &protocol.Answer{}) }

// Line finds the policies of one actor. A name that the registry does not have
// is that of a scheduler outside: the scenario has refused any other.
type Line struct {
	registry *actors.Registry
	options  policy.Options
	caller   *caller // nil while all policies are in the registry
}

// NewLine returns the line of an actor that is being built.
func NewLine(ctx actors.Context, r *actors.Registry) *Line {
	return &Line{registry: r, options: policy.Options{Rand: ctx.Rand()}}
}

// MustBeInside returns an error unless the registry has a policy of type T with the
// name. An actor that is running can take no other.
func MustBeInside[T any](l *Line, name string) error {
	if _, ok := actors.Lookup[T](l.registry, name); !ok {
		return fmt.Errorf("scheduler %q is outside, and so cannot take over during a run", name)
	}
	return nil
}

// Connect returns a itself unless one of its policies is outside. Then it
// returns an actor that does as a does, and can wait for answers.
func (l *Line) Connect(a actors.Actor) actors.Actor {
	if l.caller == nil {
		return a
	}
	l.caller.actor = a
	return l.caller
}

// dial returns the way to the scheduler of a name.
func (l *Line) dial(name string) scheduler {
	if l.caller == nil {
		l.caller = new(caller)
	}
	return scheduler{name, l.caller}
}

// A caller stands between an actor and its messages. While the actor waits for
// an answer, the caller holds all others back.
type caller struct {
	actor actors.Actor
	turn  *turn // the Receive that is under way
	held  []delivery
}

type delivery struct {
	from protocol.Address
	msg  protocol.Message
}

// A turn is one call of the actor's Receive, and the Context of that call.
type turn struct {
	actors.Context
	resume  func() (*protocol.Question, bool)
	suspend func(*protocol.Question) bool
	answer  *protocol.Answer
	stopped bool
	err     error
}

// Stop takes effect when the turn ends, as a stopped actor would get no answer.
func (t *turn) Stop() { t.stopped = true }

func (c *caller) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	answer, isAnswer := msg.(*protocol.Answer)
	switch {
	case isAnswer && (c.turn == nil || from != protocol.External):
		return errors.New("it has asked no question")
	case isAnswer:
		c.turn.Context, c.turn.answer = ctx, answer
	default:
		c.held = append(c.held, delivery{from, msg})
		if c.turn != nil {
			return nil
		}
	}
	return c.proceed(ctx)
}

// proceed runs the actor until it asks a question, or has had all its messages.
func (c *caller) proceed(ctx actors.Context) error {
	for c.turn != nil || len(c.held) > 0 {
		if c.turn == nil {
			c.turn, c.held = c.begin(ctx, c.held[0]), c.held[1:]
		}
		t := c.turn
		question, asks := t.resume()
		if asks {
			ctx.Send(protocol.External, question)
			return nil
		}
		c.turn = nil
		if t.err != nil {
			return t.err
		}
		if t.stopped {
			ctx.Stop()
			break
		}
	}
	return nil
}

// A fault unwinds a turn from within a policy, which cannot return an error.
type fault struct{ error }

func (c *caller) begin(ctx actors.Context, d delivery) *turn {
	t := &turn{Context: ctx}
	// Every question gets an answer, if only a fault, so a turn needs no stopping:
	// it is left unfinished only when the run is broken off.
	t.resume, _ = iter.Pull(func(suspend func(*protocol.Question) bool) {
		defer func() {
			switch cause := recover().(type) {
			case nil:
			case fault:
				t.err = cause.error
			default:
				panic(cause)
			}
		}()
		t.suspend = suspend
		t.err = c.actor.Receive(t, d.from, d.msg)
	})
	return t
}

// Inspect implements actors.Inspector.
func (c *caller) Inspect() any {
	if inspector, ok := c.actor.(actors.Inspector); ok {
		return inspector.Inspect()
	}
	return nil
}

// A scheduler is a process outside, as one actor reaches it.
type scheduler struct {
	name   string
	caller *caller
}

// exchange sends a line, and returns when the answer to it has come.
func (s scheduler) exchange(line string) string {
	t := s.caller.turn
	t.suspend(&protocol.Question{Scheduler: s.name, Line: line})
	if t.answer.Fault != "" {
		s.failf("%s", t.answer.Fault)
	}
	return t.answer.Line
}

// failf ends the actor's turn with an error. It does not return.
func (s scheduler) failf(format string, args ...any) {
	panic(fault{fmt.Errorf("scheduler %q %s", s.name, fmt.Sprintf(format, args...))})
}
