package engine

import (
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/kernel/ahead"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/emulate/internal/kernel/host"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/protocol"
)

// openStage returns the place where the actors will run, and how to clear it.
// The stage is nil for this process.
func (r *run) openStage() (stage clock.Stage, closeStage func(), err error) {
	if r.Processes == 0 || r.Processes == 1 {
		return nil, func() {}, nil
	}
	endpoint, closeServer := r.Bus, func() {}
	connect := func(name string) (*bus.Conn, error) { return bus.Connect(r.Bus, name) }
	if endpoint.URL == "" {
		server, err := bus.Embed()
		if err != nil {
			return nil, nil, err
		}
		endpoint, connect, closeServer = server.Endpoint(), server.Connect, server.Close
	}
	conn, err := connect("clock")
	if err != nil {
		closeServer()
		return nil, nil, err
	}
	config := pool.Config{
		Conn:      conn,
		Launcher:  pool.Children{Bus: endpoint, LogLevel: min(r.Log.Level(), zap.FatalLevel)},
		Seed:      r.scenario.Seed,
		Limit:     max(r.Processes, 0),
		Log:       r.Log,
		Home:      r.homes(),
		Here:      ahead.Here(host.New(host.Config{Registry: r.plan.Registry, Seed: r.plan.Seed, Log: r.Log, ByReference: !r.Trace})),
		LookAhead: true,
	}
	closeLauncher := func() {}
	if len(r.Remote) > 0 {
		hosts, err := remote.NewLauncher(remote.Link{Conn: conn, Release: r.runtime.Release}, r.Remote, config.Launcher, r.Log)
		if err != nil {
			conn.Close()
			closeServer()
			return nil, nil, err
		}
		config.Launcher, closeLauncher = hosts, hosts.Close
	}
	if r.Launcher != nil {
		config.Launcher = r.Launcher(config.Launcher)
	}
	if r.trace != nil {
		config.HistorySince = r.trace.Since
	}
	r.pool = pool.New(config)
	return r.pool, func() {
		r.pool.Close()
		closeLauncher()
		conn.Close()
		closeServer()
	}, nil
}

// homes returns the plan's Home, changed to keep no actor here that is meant for a host.
func (r *run) homes() func(protocol.Address) protocol.Address {
	hosted := r.Remote.Matcher()
	return func(a protocol.Address) protocol.Address {
		home := r.plan.Home(a)
		if home.Outside() && hosted.Has(a) {
			return ""
		}
		return home
	}
}
