// Package external is the port to schedulers in other processes. It starts them
// or lets them attach, and carries one line there and one line back. It does not
// know what the lines mean.
package external

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// version is that of the questions and answers. New keys in a question do not
// change it.
const version = 1

// Port answers the questions to protocol.External. It starts a scheduler at its
// first question, so one that a scenario defines but does not use costs nothing.
type Port struct {
	ctx    context.Context // ends a wait; Receive has no other way to get it
	config Config
	peers  map[string]*peer
}

// NewPort returns the port to some schedulers.
func NewPort(ctx context.Context, config Config) *Port {
	return &Port{ctx: ctx, config: config, peers: map[string]*peer{}}
}

// Receive implements actors.Actor. Virtual time stands still while it waits.
func (p *Port) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	question, ok := msg.(*protocol.Question)
	if !ok {
		return actors.Unexpected(msg)
	}
	line, err := p.ask(question)
	answer := &protocol.Answer{Line: line}
	if err != nil {
		answer.Fault = err.Error()
	}
	// After an interrupt the clock stops before it delivers this.
	ctx.Send(from, answer)
	return nil
}

func (p *Port) ask(q *protocol.Question) (string, error) {
	if p.peers[q.Scheduler] == nil {
		p.peers[q.Scheduler] = p.open(q.Scheduler)
	}
	return p.peers[q.Scheduler].exchange(p.ctx, q.Line)
}

// open returns a peer that has been greeted, or else one that has failed.
func (p *Port) open(name string) *peer {
	for i := range p.config.Schedulers {
		if spec := &p.config.Schedulers[i]; spec.Name == name {
			peer := connect(p.ctx, spec)
			peer.greet(p.ctx, p.hello(name))
			return peer
		}
	}
	return &peer{err: errors.New("is neither a policy of the actor's program nor listed under external")}
}

func (p *Port) hello(name string) string {
	type site struct {
		Name  string  `json:"name"`
		Nodes int     `json:"nodes"`
		Speed float64 `json:"speed"`
	}
	hello := struct {
		Ask       string `json:"ask"`
		Version   int    `json:"version"`
		Scheduler string `json:"scheduler"`
		Seed      uint64 `json:"seed"`
		Sites     []site `json:"sites"`
	}{Ask: "hello", Version: version, Scheduler: name, Seed: p.config.Seed}
	for _, s := range p.config.Sites {
		hello.Sites = append(hello.Sites, site{s.Name, s.Nodes, s.Speed})
	}
	text, _ := json.Marshal(hello) // the scenario has refused speeds that are no number
	return string(text)
}

// Close ends the schedulers. It reports one that has written more lines than it
// was asked for, since its answers have then been taken for the wrong questions.
func (p *Port) Close() error {
	var errs []error
	for _, spec := range p.config.Schedulers {
		if peer := p.peers[spec.Name]; peer != nil {
			if err := peer.close(); err != nil {
				errs = append(errs, fmt.Errorf("scheduler %q %w", spec.Name, err))
			}
		}
	}
	clear(p.peers)
	return errors.Join(errs...)
}
