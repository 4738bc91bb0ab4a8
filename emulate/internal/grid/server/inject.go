package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/state"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// eventSource names an injected event in errors.
	eventSource = "the event"
	// keptNonces is how many of the last injections are recognized if they come again.
	keptNonces = 1024
	// injectPatience is how long an answer waits for the clock to play its event.
	injectPatience = 10 * time.Second
)

// injections are the events on their way to the actors. The grid's lock guards them.
type injections struct {
	waiting []state.Input
	nonces  []string
	// These count the injections that have come, that the clock has, and that it has played.
	added, taken, done int
	progress           signal
}

// take returns the inputs for an instant that is still to come.
func (n *injections) take(at protocol.Time) []state.Input {
	inputs := n.waiting
	for i := range inputs {
		inputs[i].At = at
	}
	n.waiting, n.taken = nil, n.added
	return inputs
}

// played says that the instant of the last take is over.
func (n *injections) played() {
	if n.done < n.taken {
		n.done = n.taken
		n.progress.raise()
	}
}

// injectOnce is inject for a caller that does not repeat its request.
func (g *grid) injectOnce(ctx context.Context, event string) (*api.Injected, error) {
	return g.inject(ctx, api.Grant{}, &api.Injection{Nonce: rand.Text(), Event: event})
}

// inject makes an event an input of the actors, and answers when they have had it.
func (g *grid) inject(ctx context.Context, _ api.Grant, request *api.Injection) (*api.Injected, error) {
	doc, err := yamldoc.Parse(eventSource, []byte(request.Event))
	if err != nil {
		return nil, err
	}
	event, err := g.Scenario.CheckInjection(doc, request.Nonce, g.realSites())
	if err != nil {
		return nil, err
	}
	answer := &api.Injected{Notes: event.Notes}
	var inputs []state.Input
	switch {
	case event.Jobs != nil:
		answer.Jobs, err = g.injectJobs(request.Nonce, event.Jobs)
		answer.Summary = "submitted " + units.Count(len(answer.Jobs), "emulated job")
	case event.Trouble != nil:
		inputs, answer.Summary, err = g.injectTrouble(event.Trouble)
	case event.Cancel != "":
		inputs, err = g.injectCancel(event.Cancel)
		answer.Summary = "cancelled job " + event.Cancel
	default:
		inputs = []state.Input{{From: protocol.Operator, To: protocol.SiteAddress(event.Site), Message: event.Message}}
		answer.Summary = summarizeEvent(event)
	}
	if err != nil {
		return nil, err
	}
	if why := g.playInjection(ctx, request.Nonce, answer.Summary, inputs); why != "" {
		answer.Notes = append(answer.Notes, "it takes effect when the clock goes on: "+why)
	}
	return answer, nil
}

func summarizeEvent(event *scenario.Injection) string {
	switch m := event.Message.(type) {
	case *protocol.Fail:
		length := "until a repair"
		if m.For > 0 {
			length = "for " + units.Human(m.For)
		}
		return fmt.Sprintf("failed %s of %s %s", units.Count(m.Nodes.Len(), "node"), event.Site, length)
	case *protocol.Repair:
		return fmt.Sprintf("repaired whatever had failed among %s of %s", units.Count(m.Nodes.Len(), "node"), event.Site)
	}
	return "upgraded " + event.Site
}

// injectJobs submits jobs as a user would, so that they have ids and outlive the epoch.
func (g *grid) injectJobs(nonce string, jobs []protocol.Job) (ids []api.ID, err error) {
	s := &api.Submission{Nonce: nonce}
	for _, job := range jobs {
		s.Jobs = append(s.Jobs, api.Request{Spec: job})
	}
	if err := g.check(s); err != nil {
		return nil, err
	}
	g.mu.Lock()
	g.apply(state.Submitted{Submission: s, Reused: make([]api.ID, len(jobs))})
	receipt, _ := g.state.Receipt(nonce)
	g.mu.Unlock()
	for i := range receipt.Count {
		ids = append(ids, receipt.First+api.ID(i))
	}
	if err := g.commitWithin(submitPatience); err != nil {
		return nil, fmt.Errorf("the jobs are not stored yet, because %w; they run when they are, unless the grid stops first", err)
	}
	return ids, nil
}

// injectCancel ends a submitted job, or returns the input that ends a background one.
func (g *grid) injectCancel(name string) ([]state.Input, error) {
	job := protocol.JobID(name)
	if scheduler := g.load.schedulerOf(job); scheduler != "" {
		return []state.Input{{From: protocol.Operator, To: scheduler, Message: &protocol.Cancel{Job: job}}}, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	id, isNumber := api.ParseID(name)
	if !isNumber || !g.state.IsOpen(id) {
		return nil, badinput.Errorf(eventSource, 0, "there is no open job %q to cancel; gridstage jobs --open --all lists them", name)
	}
	g.apply(state.Cancelled{Jobs: []api.ID{id}})
	return nil, nil
}

// playInjection hands inputs to the clock unless it has had them, and waits for it.
func (g *grid) playInjection(ctx context.Context, nonce, summary string, inputs []state.Input) (why string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := &g.injections
	if slices.Contains(n.nonces, nonce) {
		inputs = nil
	} else {
		n.nonces = append(n.nonces[max(0, len(n.nonces)+1-keptNonces):], nonce)
		g.events.add(0, "an injected event "+summary)
	}
	why = g.play(ctx, inputs)
	if why == "" && g.standIn != nil { // what the state makes of a fault takes another instant
		why = g.play(ctx, nil)
	}
	return why
}

// play waits until the clock has played some inputs, and all that the state had for it. If
// that takes long, it says why. The caller holds g.mu, which is given up meanwhile.
func (g *grid) play(ctx context.Context, inputs []state.Input) (why string) {
	n := &g.injections
	n.waiting = append(n.waiting, inputs...)
	n.added++
	g.carryOut(state.Ready{Dirty: true})
	if g.Pacer.Pace().Paused {
		return clockIsPaused
	}
	ctx, cancel := context.WithTimeout(ctx, injectPatience)
	defer cancel()
	for ours := n.added; n.done < ours; {
		if !g.await(ctx, &n.progress) {
			return "it is held up, and gridstage status says by what"
		}
	}
	return ""
}
