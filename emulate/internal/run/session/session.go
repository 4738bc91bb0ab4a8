// Package session wires a plan to a clock: the stage where the actors run, the
// ports through which they reach workloads and outside schedulers, and the cast.
// A run, a replay and an epoch of a standing grid are each one session. When to
// play an instant, and what to record of it, is for the caller to say.
package session

import (
	"context"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/ahead"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/emulate/internal/process/external"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// Config holds what a session works with. Only Plan is required.
type Config struct {
	Plan *compile.Plan
	// Stage is where the actors run. The default is a host in this process.
	Stage clock.Stage
	// Cores, if above one, is what the default stage may use. Set it only if no input
	// will come but Inputs and the answers of Ports.
	Cores int
	// Observe is what clock.Config.Observe describes.
	Observe func(step []protocol.Envelope) error
	// ByReference is what host.Config.ByReference describes. It holds for the ports
	// and for the default stage.
	ByReference bool
	// NoProducers leaves out the actors that bring the scenario's own jobs.
	NoProducers bool
	// Cast, if set, replaces the plan's, and Inputs come to the actors later.
	Cast   []compile.Member
	Inputs []Input
	// Ports stand for parts of the world outside, by their address. They may replace
	// the loader or the outside schedulers.
	Ports map[protocol.Address]actors.Actor
	Log   *zap.Logger
}

// An Input is a message from outside that is known before the session begins.
type Input struct {
	At       protocol.Time
	From, To protocol.Address
	Message  protocol.Message
	// Spawn makes it the configuration of a new actor, from the operator.
	Spawn bool
}

// A Session is one life of a plan's actors, with the clock that plays it. It is not
// for concurrent use.
type Session struct {
	*clock.Clock
	producers  []protocol.Address
	lastInput  protocol.Time
	loader     *loader
	schedulers *external.Port
	cores      *ahead.Cores // nil unless that is the stage
}

// Open returns a session whose first instant spawns the cast. Nothing has been
// played yet, and no file or process is opened until an actor asks for it. When ctx
// ends, so does any wait for an outside scheduler.
func Open(ctx context.Context, c Config) *Session {
	s := &Session{loader: newLoader(c.Plan), schedulers: external.NewPort(ctx, externalConfig(c.Plan))}
	ports := map[protocol.Address]actors.Actor{protocol.Loader: s.loader, protocol.External: s.schedulers}
	maps.Copy(ports, c.Ports)
	if c.Stage == nil && c.Cores > 1 && len(c.Plan.Sites) > 1 {
		s.cores = ahead.NewCores(c.newHost(), c.Cores)
		c.Stage = s.cores
	}
	s.Clock = c.newClock(ports)
	if c.Cast == nil {
		c.Cast = c.Plan.Cast()
	}
	for _, m := range c.Cast {
		if m.Producer && c.NoProducers {
			continue
		}
		s.Spawn(0, m.Address, m.Config)
		if m.Producer {
			s.producers = append(s.producers, m.Address)
		}
	}
	for _, in := range c.Inputs {
		s.lastInput = max(s.lastInput, in.At)
		if in.Spawn {
			s.Spawn(in.At, in.To, in.Message)
		} else {
			s.Input(in.At, in.From, in.To, in.Message)
		}
	}
	return s
}

// Recorded returns the clock of a session that is played again from its trace. It
// has no cast, and no ports but Config.Ports: the caller injects all else that came
// from outside, the first spawns included. There is nothing to close.
func Recorded(c Config) *clock.Clock { return c.newClock(c.Ports) }

func (c *Config) newHost() *host.Host {
	return host.New(host.Config{Registry: c.Plan.Registry, Seed: c.Plan.Seed, Log: c.Log, ByReference: c.ByReference})
}

func (c *Config) newClock(ports map[protocol.Address]actors.Actor) *clock.Clock {
	portHost := c.newHost()
	config := clock.Config{Stage: c.Stage, Ports: portHost, Observe: c.Observe, Latency: c.Plan.Latency, MaxSteps: c.Plan.MaxSteps}
	if config.Stage == nil {
		config.Stage = c.newHost()
	}
	if config.Observe == nil {
		config.Observe = func([]protocol.Envelope) error { return nil }
	}
	wired := clock.New(config)
	for address, port := range ports {
		portHost.Attach(address, port)
		wired.Open(address)
	}
	return wired
}

func externalConfig(plan *compile.Plan) external.Config {
	config := external.Config{Seed: plan.Seed, Sites: plan.Sites}
	for _, e := range plan.External {
		scheduler := external.Scheduler{Name: e.Name, Command: e.Command, Dir: e.Dir, Patience: e.Patience(), Recorded: e.Recorded}
		if e.Attach != "" {
			scheduler.Attach = e.Path(e.Attach)
			scheduler.Network, scheduler.Address = e.Socket()
		}
		config.Schedulers = append(config.Schedulers, scheduler)
	}
	return config
}

// Producing reports whether an actor of the cast, or one of Config.Inputs, may still
// bring new jobs.
func (s *Session) Producing() bool {
	return s.Now() < s.lastInput || slices.ContainsFunc(s.producers, s.Alive)
}

// Close releases the workloads' files and ends the outside schedulers. A stage that
// the caller gave is the caller's to close.
func (s *Session) Close() error {
	if s.cores != nil {
		s.cores.Close()
	}
	s.loader.close()
	return s.schedulers.Close()
}
