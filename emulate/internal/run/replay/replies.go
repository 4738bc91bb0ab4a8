package replay

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/protocol"
)

// replies gives today's actors what the loader and the outside schedulers once gave
// the recorded ones. Each actor gets its replies in their old order, and only for as
// long as it asks what was asked then. After another question, nobody knows what a
// scheduler would have said.
type replies struct {
	pull func() (*protocol.Envelope, error, bool)
	stop func()
	// asked holds the recorded requests whose reply has not been read, and ready the
	// exchanges that have been read and not used.
	asked map[line]protocol.Envelope
	ready map[line][]exchange
	// before is the time from which there are no replies.
	before protocol.Time
	// missing is set when an actor has asked what the record does not answer.
	missing error
}

// A line joins an actor to a port.
type line struct{ actor, port protocol.Address }

type exchange struct{ request, reply protocol.Envelope }

func newReplies(reader *trace.Reader, before protocol.Time) *replies {
	r := &replies{asked: map[line]protocol.Envelope{}, ready: map[line][]exchange{}, before: before}
	r.pull, r.stop = iter.Pull2(reader.Messages(0))
	return r
}

func isPort(a protocol.Address) bool { return a == protocol.Loader || a == protocol.External }

func (r *replies) ports() map[protocol.Address]actors.Actor {
	return map[protocol.Address]actors.Actor{protocol.Loader: r, protocol.External: r}
}

// Receive implements actors.Actor.
func (r *replies) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	recorded, err := r.next(line{from, ctx.Self()})
	if err != nil {
		return err
	}
	question, isQuestion := msg.(*protocol.Question)
	switch {
	case !isQuestion && recorded != nil:
		return reply[protocol.Page](ctx, recorded)
	case !isQuestion:
		r.missing = fmt.Errorf("at %v %s asks for jobs that the record does not have", ctx.Now(), from)
	case recorded != nil && ctx.Now() < r.before && asksTheSame(&recorded.request, question):
		return reply[protocol.Answer](ctx, recorded)
	default:
		r.missing = fmt.Errorf("at %v %s asks the scheduler %q what the record does not answer", ctx.Now(), from, question.Scheduler)
	}
	return r.missing
}

func reply[M any, P interface {
	*M
	protocol.Message
}](ctx actors.Context, recorded *exchange) error {
	msg, err := protocol.Open[M, P](&recorded.reply)
	if err == nil {
		ctx.Send(recorded.reply.To, msg)
	}
	return err
}

// next returns the next exchange on a line, or nil if the record has no more.
func (r *replies) next(l line) (*exchange, error) {
	for len(r.ready[l]) == 0 {
		e, err, more := r.pull()
		switch {
		case !more || err != nil:
			return nil, err
		case isPort(e.To):
			r.asked[line{e.From, e.To}] = *e
		case isPort(e.From):
			answered := line{e.To, e.From}
			r.ready[answered] = append(r.ready[answered], exchange{r.asked[answered], *e})
			delete(r.asked, answered)
		}
	}
	first := r.ready[l][0]
	r.ready[l] = r.ready[l][1:]
	return &first, nil
}

// asksTheSame reports whether a question says all that a recorded one did. It may
// say more, since a scheduler has to ignore the keys that it does not know.
func asksTheSame(recorded *protocol.Envelope, now *protocol.Question) bool {
	then, err := protocol.Open[protocol.Question](recorded)
	if err != nil || then.Scheduler != now.Scheduler {
		return false
	}
	if then.Line == now.Line {
		return true
	}
	var values [2]any
	for i, text := range []string{then.Line, now.Line} {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&values[i]) != nil {
			return false
		}
	}
	return contains(values[1], values[0])
}

// contains reports whether one JSON value is another, but for more keys in its objects.
func contains(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, ok := whole.(map[string]any)
		for key, value := range part {
			ok = ok && contains(object[key], value)
		}
		return ok
	case []any:
		list, ok := whole.([]any)
		ok = ok && len(list) == len(part)
		for i := 0; ok && i < len(part); i++ {
			ok = contains(list[i], part[i])
		}
		return ok
	}
	return whole == part
}
