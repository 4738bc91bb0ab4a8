package pool_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

const everyActor = `
platform:
  sites:
    - {name: a, nodes: 8, domain: x}
    - {name: b, nodes: 6, domain: y, speed: 2Gf, batch: {policy: easy}}
workloads:
  - generate:
      jobs: 40
      every: 30s
      mix:
        - {to: local, max_nodes: 4, runtime: 20s, walltime: 40s, spread: 4, retries: 1}
        - {to: meta, flop: 30G, spread: 4, stage_in: 100MB, retries: 1}
        - {to: koala, runtime: 30s, components: [{nodes: 2}, {nodes: 2}], inputs: [atlas], retries: 1}
        - {to: koala, flop: 300G, malleable: {min: 1, max: 6, resize_cost: 2s}}
jobs: [{id: first, to: b, runtime: 50s}, {id: second, to: b, runtime: 20s, after: [first]}]
koala: {favour: waiting}
files: [{name: atlas, size: 5GB, replicas: [a]}]
classify: {method: informed, iterations: 4, tasks: 6, task: {flop: 100G}}
events: [{at: 300s, fail: {site: a, nodes: 0-3}, for: 1m}]
actors:
  - {name: real, kind: real-site, config: {name: real}}
  - {name: doctor, kind: health}
  - {name: pilot, kind: pilot}
`

// A pilot keeps the real site and health busy, which have neither a batch system nor workers here.
type pilot struct{ runs int }

func (*pilot) Kind() string { return "pilot" }

func newPilot(ctx actors.Context, _ *pilot) (actors.Actor, error) {
	ctx.Send(ctx.Self(), &pilot{})
	return &pilot{}, nil
}

func (p *pilot) Receive(ctx actors.Context, _ protocol.Address, _ protocol.Message) error {
	p.runs++
	job := protocol.NewJobID("real", strconv.Itoa(p.runs))
	ctx.Send("doctor", &protocol.Tried{
		Trials: []protocol.Trial{{Job: job, Worker: "broken", Failed: true}, {Job: job, Worker: "sound"}}, Minute: protocol.Minute,
	})
	ctx.Send("real", &protocol.Start{Runs: []protocol.Run{{
		Job: job, Attempt: 1, Nodes: protocol.NodeRange(p.runs, 1),
		Work: protocol.Work{Command: &protocol.Command{Args: []string{"true"}}},
	}}})
	ctx.SendAt(ctx.Now().Add(2*protocol.Minute), ctx.Self(), &pilot{})
	return nil
}

// A badBus is a NATS server behind a proxy that drops, repeats and delays what
// clients publish.
type badBus struct {
	t        *testing.T
	listener net.Listener
	server   atomic.Pointer[server.Server]

	dropped, repeated, delayed atomic.Int64
}

func newBadBus(t *testing.T, seed uint64) *badBus {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	b := &badBus{t: t, listener: listener}
	b.start()
	t.Cleanup(func() {
		_ = listener.Close()
		b.server.Load().Shutdown()
	})
	go func() {
		for n := uint64(0); ; n++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go b.carry(client, rand.New(rand.NewPCG(seed, n)))
		}
	}()
	return b
}

func (b *badBus) start() {
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, MaxPayload: 4096, NoSigs: true, NoLog: true})
	if err != nil {
		b.t.Error(err)
		return
	}
	s.Start()
	if !s.ReadyForConnections(3 * time.Minute) {
		b.t.Error("the server does not listen")
	}
	b.server.Store(s)
}

func (b *badBus) carry(client net.Conn, random *rand.Rand) {
	defer func() { _ = client.Close() }()
	address := b.server.Load().Addr()
	if address == nil {
		return // the server is down
	}
	upstream, err := net.Dial("tcp", address.String())
	if err != nil {
		return
	}
	defer func() { _ = upstream.Close() }()
	go func() {
		_, _ = io.Copy(client, upstream)
		_ = client.Close()
	}()
	for in := bufio.NewReader(client); ; {
		command, published, err := readCommand(in)
		if err != nil {
			return
		}
		send := func() { _, _ = upstream.Write(command) }
		switch fate := random.IntN(100); {
		case published && fate < 2:
			b.dropped.Add(1)
		case published && fate < 4:
			b.delayed.Add(1)
			time.AfterFunc(time.Duration(random.IntN(60))*time.Millisecond, send)
		case published && fate < 10:
			b.repeated.Add(1)
			send()
			send()
		default:
			send()
		}
	}
}

// readCommand reads a line of the NATS protocol, and the payload of a PUB.
func readCommand(in *bufio.Reader) (command []byte, published bool, err error) {
	command, err = in.ReadBytes('\n')
	if err != nil || !bytes.HasPrefix(command, []byte("PUB ")) {
		return command, false, err
	}
	words := bytes.Fields(command)
	size, err := strconv.Atoi(string(words[len(words)-1]))
	if err != nil {
		return nil, false, err
	}
	payload := make([]byte, size+len("\r\n"))
	_, err = io.ReadFull(in, payload)
	return append(command, payload...), true, err
}

// A monkey sends SIGKILL to the processes of a run, and restarts its bus.
type monkey struct {
	pool.Launcher
	bus    *badBus
	random *rand.Rand
	// The run takes total steps, of which it has taken done.
	done, total int
	outages     sync.WaitGroup
	restarts    int

	mu     sync.Mutex
	living []pool.Process
}

func (m *monkey) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	p, err := m.Launcher.Launch(ctx, a)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.living = append(m.living, p)
	}
	return p, err
}

// kill kills the living process that a number picks, and reports whether there was one.
func (m *monkey) kill(pick int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.living) == 0 {
		return false
	}
	pick %= len(m.living)
	m.living[pick].Kill()
	m.living = slices.Delete(m.living, pick, pick+1)
	return true
}

func (m *monkey) Observe([]protocol.Envelope) error {
	const kills, outages = 70, 3
	m.done++
	due := func(times int) bool { return m.done%(m.total/(times+1)+1) == 0 }
	if due(kills) {
		// The delay lets it hit a process in a round, or one that is catching up.
		pick := m.random.Int()
		time.AfterFunc(time.Duration(m.random.IntN(3000))*time.Microsecond, func() { m.kill(pick) })
	}
	if due(outages) {
		// Every process is replaced while the server is down.
		m.outages.Wait()
		m.bus.server.Load().Shutdown()
		for more := true; more; {
			more = m.kill(0)
		}
		m.restarts++
		m.outages.Add(1)
		time.AfterFunc(200*time.Millisecond, func() {
			defer m.outages.Done()
			m.bus.start()
		})
	}
	return nil
}

// A census counts the steps of a run, and the kinds of its actors.
type census struct {
	steps int
	kinds map[string]bool
}

func (c *census) Observe(step []protocol.Envelope) error {
	c.steps++
	for _, e := range step {
		c.kinds[e.Kind] = c.kinds[e.Kind] || e.Spawn
	}
	return nil
}

func TestChaosDoesNotChangeTheDigest(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
	const seed = 5
	s, c := gridtest.Parse(t, everyActor), &census{kinds: map[string]bool{}}
	want := gridtest.Run(t, s, engine.Options{Trace: true, Observers: []engine.Observer{c}})
	for _, kind := range builtin.Registry().Kinds() {
		if !c.kinds[kind] {
			t.Errorf("the scenario has no actor of kind %q", kind)
		}
	}

	bad := newBadBus(t, seed)
	m := &monkey{bus: bad, random: rand.New(rand.NewPCG(seed, seed)), total: c.steps}
	t.Cleanup(m.outages.Wait)
	got := gridtest.Run(t, s, engine.Options{
		Trace: true, Processes: engine.Each, Bus: bus.Endpoint{URL: "nats://" + bad.listener.Addr().String()}, Observers: []engine.Observer{m},
		Launcher: func(l pool.Launcher) pool.Launcher {
			m.Launcher = l
			return m
		},
	})
	want.MustMatch(t, "in chaos", got)
	t.Logf("%d steps; %d killed processes replaced, %d restarts of the server; %d frames dropped, %d repeated, %d delayed",
		c.steps, got.Runtime.Restarts, m.restarts, bad.dropped.Load(), bad.repeated.Load(), bad.delayed.Load())
	if got.Runtime.Restarts < 50 || m.restarts == 0 || min(bad.dropped.Load(), bad.repeated.Load(), bad.delayed.Load()) < 10 {
		t.Error("that is too little chaos")
	}
}
