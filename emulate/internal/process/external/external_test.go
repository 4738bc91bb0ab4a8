package external_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func TestScripts(t *testing.T) { gridtest.Scripts(t, "testdata") }

func must(t gridtest.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func sameSchedule(t gridtest.TB, want, got *gridtest.Output) {
	t.Helper()
	if !reflect.DeepEqual(got.Jobs, want.Jobs) || !reflect.DeepEqual(got.Allocations, want.Allocations) {
		t.Fatalf("the schedule is not the built-in policy's")
	}
}

// python returns the path of the example, and the setting that defines it as the
// schedulers py-fcfs and py-easy.
func python(t *testing.T) (script, setting string) {
	// A launcher on PATH may take longer to start than Python itself.
	program, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Skipf("this test needs python3: %v", err)
	}
	script = filepath.Join(gridtest.Root(), "examples/python/scheduler.py")
	return script, fmt.Sprintf("external=[{name: py-fcfs, command: [%q, %q]}, {name: py-easy, command: [%[1]q, %q, --easy]}]", program, script)
}

func TestPythonGivesFCFSOnKTH(t *testing.T) {
	if testing.Short() {
		t.Skip("it asks 56,000 questions")
	}
	t.Parallel()
	_, schedulers := python(t)
	log := fmt.Sprintf("workloads: [{file: %q}]", gridtest.Shared(t, "data/swf/KTH-SP2.swf.gz"))
	out := gridtest.Run(t, gridtest.Parse(t, log, schedulers, "batch.policy=py-fcfs"), engine.Options{Trace: true})
	sameSchedule(t, gridtest.Run(t, gridtest.Parse(t, log, "batch.policy=fcfs"), engine.Options{}), out)
}

// The script knows only what the questions tell, so this shows that they tell enough.
func TestPythonFollowsFailuresAndCancellations(t *testing.T) {
	t.Parallel()
	_, schedulers := python(t)
	random := rapid.Custom(func(t *rapid.T) string {
		upTo := func(n int) int { return rapid.IntRange(1, n).Draw(t, "number") }
		var jobs, events []string
		for id := range 150 {
			site, submit := rapid.SampledFrom([]string{"a", "b", "meta"}).Draw(t, "to"), 4*id+upTo(20)
			jobs = append(jobs, fmt.Sprintf("{id: j%d, to: %s, submit: %d, nodes: %d, runtime: %d, walltime: %d, retries: 1, stage_in: %dGB}",
				id, site, submit, upTo(8), upTo(40), 10+upTo(40), upTo(2)-1))
			if id%10 == 0 {
				events = append(events, fmt.Sprintf("{at: %d, cancel: j%d}", submit+upTo(20), id),
					fmt.Sprintf("{at: %d, fail: {site: a, nodes: %d}, for: %d}", submit, upTo(7), upTo(30)))
			}
		}
		return fmt.Sprintf("platform: {sites: [{name: a, nodes: 8}, {name: b, nodes: 8}]}\njobs: [%s]\nevents: [%s]",
			strings.Join(jobs, ", "), strings.Join(events, ", "))
	})
	for seed, policy := range []string{"fcfs", "easy", "easy"} {
		text := random.Example(seed)
		want := gridtest.Run(t, gridtest.Parse(t, text, "batch.policy="+policy), engine.Options{})
		sameSchedule(t, want, gridtest.Same(t, gridtest.Parse(t, text, schedulers, "batch.policy=py-"+policy), 2))
	}
}

type invitation struct {
	Host, Path, Token string
	Port              int
}

// waiting starts a run whose scheduler has to attach, and returns when it can.
func waiting(t *testing.T, s *scenario.Scenario, o engine.Options) (path string, result func() *gridtest.Output) {
	done := make(chan error, 1)
	o.Out = t.TempDir()
	go func() {
		_, err := engine.Run(t.Context(), s, o)
		done <- err
	}()
	path = s.External[0].Path(s.External[0].Attach)
	gridtest.Eventually(t, "the invitation is there", func() bool {
		_, err := os.Stat(path)
		return err == nil || len(done) > 0
	})
	return path, func() *gridtest.Output {
		must(t, <-done)
		return gridtest.Read(t, o.Out)
	}
}

func read(t *testing.T, path string) (inv invitation) {
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(text, &inv))
	return inv
}

func (inv invitation) dial(t *testing.T, firstLine string) net.Conn {
	network, address := "tcp", net.JoinHostPort(inv.Host, strconv.Itoa(inv.Port))
	if inv.Path != "" {
		network, address = "unix", inv.Path
	}
	conn, err := net.Dial(network, address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, firstLine)
	must(t, err)
	return conn
}

// serve plays a scheduler that attaches and decides by a function.
func serve[Q any](t *testing.T, path string, decide func(ask string, question Q) any) {
	inv := read(t, path)
	conn := inv.dial(t, inv.Token+"\r\n")
	defer func() { _ = conn.Close() }()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		var header struct{ Ask string }
		var question Q
		var answer any = struct{}{}
		if must(t, json.Unmarshal(lines.Bytes(), &header)); header.Ask != "hello" {
			must(t, json.Unmarshal(lines.Bytes(), &question))
			answer = decide(header.Ask, question)
		}
		must(t, json.NewEncoder(conn).Encode(answer))
	}
}

type object = map[string]any

const attaching = "\nexternal: [{name: mine, attach: join.json, timeout: 0}]"

const twoJobs = attaching + `
platform: {sites: [{name: a, nodes: 4}]}
batch: {policy: mine}
jobs:
  - {id: A, nodes: 3, runtime: 10}
  - {id: B, nodes: 3, runtime: 10}
`

func TestOnlyTheTokenAttaches(t *testing.T) {
	t.Parallel()
	script, _ := python(t)
	path, result := waiting(t, gridtest.Parse(t, twoJobs), engine.Options{})
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the invitation: %v, %v", info, err)
	}
	inv := read(t, path)
	silent := inv.dial(t, "")
	if heard, _ := io.ReadAll(inv.dial(t, strings.ToLower(inv.Token)+"\n")); len(heard) > 0 {
		t.Errorf("a wrong token was told %s", heard)
	}
	if said, err := exec.CommandContext(t.Context(), "python3", script, "--attach", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	result().Expect(t, "# expect A start=0\n# expect B start=10")
	if heard, _ := io.ReadAll(silent); len(heard) > 0 {
		t.Errorf("one without a token was told %s", heard)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the invitation is still there")
	}
}

func TestWakeAndNamedNodesOverAUnixSocket(t *testing.T) {
	t.Parallel()
	path, result := waiting(t, gridtest.Parse(t, twoJobs, "external.mine.listen=unix:s"), engine.Options{})
	serve(t, path, func(_ string, q struct{ Now int }) any {
		return map[int]object{
			0:          {"wake": 2_500_000, "wait": []object{{"job": "jobs!A", "why": "it was too early"}}},
			2_500_000:  {"start": []object{{"job": "jobs!B", "on": [][]int{{2, 3}, {0, 0}}}}},
			12_500_000: {"start": []object{{"job": "jobs!A", "on": [][]int{{1, 3}}}}},
			22_500_000: {},
		}[q.Now]
	})
	result().Expect(t, "# expect B start=2.5\n# expect A start=12.5 allocated_resources=1-3")
}

// A watcher passes on each process that hosts the batch system.
type watcher struct {
	pool.Launcher
	batches chan pool.Process
}

func (w watcher) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	process, err := w.Launcher.Launch(ctx, a)
	if err == nil && a.Actor.Role() == "batch" {
		w.batches <- process
	}
	return process, err
}

func TestAnActorKilledWhileItWaitsDoesNotAskAgain(t *testing.T) {
	t.Parallel()
	batches := make(chan pool.Process, 10)
	path, result := waiting(t, gridtest.Parse(t, twoJobs), engine.Options{
		Trace: true, Processes: engine.Each,
		Launcher: func(l pool.Launcher) pool.Launcher { return watcher{l, batches} },
	})
	var asked []int
	serve(t, path, func(_ string, q struct{ Now int }) any {
		if asked = append(asked, q.Now); q.Now == 10_000_000 {
			(<-batches).Kill()
		}
		return map[int]object{
			0:          {"start": []object{{"job": "jobs!A"}}},
			10_000_000: {"start": []object{{"job": "jobs!B"}}},
			20_000_000: {},
		}[q.Now]
	})
	out := result()
	out.Expect(t, "# expect A start=0\n# expect B start=10")
	if out.Runtime.Restarts < 1 || !slices.Equal(asked, []int{0, 10_000_000, 20_000_000}) {
		t.Errorf("with %d restarts, it was asked at %v", out.Runtime.Restarts, asked)
	}
}

func TestInterruptEndsTheWait(t *testing.T) {
	t.Parallel()
	s := gridtest.Parse(t, twoJobs)
	ctx, interrupt := context.WithCancelCause(t.Context())
	done, interrupted := make(chan error), errors.New("interrupted")
	go func() {
		_, err := engine.Run(ctx, s, engine.Options{})
		done <- err
	}()
	path := s.External[0].Path("join.json")
	gridtest.Eventually(t, "the invitation is there", func() bool { _, err := os.Stat(path); return err == nil })
	inv := read(t, path)
	_, err := bufio.NewReader(inv.dial(t, inv.Token+"\n")).ReadString('\n')
	must(t, err)
	if interrupt(interrupted); !errors.Is(<-done, interrupted) {
		t.Error("the run did not end as interrupted")
	}
}

// standIn runs a case with a function in place of the policy at a key. The
// function does as that policy does, so the case's results must hold.
func standIn[Q any](t *testing.T, name, key string, decide func(ask string, question Q) any) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(gridtest.Root(), "emulate/testdata/cases", name+".yaml"))
	must(t, err)
	path, result := waiting(t, gridtest.Parse(t, string(text)+attaching, key+"=mine"), engine.Options{})
	serve(t, path, decide)
	result().Expect(t, string(text))
}

func TestMetascheduler(t *testing.T) {
	type offer struct {
		Site       string
		Completion int64
	}
	standIn(t, "meta-mct", "meta.policy", func(_ string, q struct{ Offers []offer }) any {
		return object{"site": slices.MinFunc(q.Offers, func(a, b offer) int { return cmp.Compare(a.Completion, b.Completion) }).Site}
	})
}

func TestAnOutsideSchedulerMayBeNamedRandom(t *testing.T) {
	t.Parallel()
	text := strings.ReplaceAll(twoJobs, "mine", "random")
	path, result := waiting(t, gridtest.Parse(t, text, "batch.policy=fcfs", "meta.policy=random", "jobs.A.to=meta"), engine.Options{Trace: true})
	serve(t, path, func(string, struct{}) any { return object{"site": "a", "why": "the user said so"} })
	told, err := gridtest.Command(t, "explain", result().Trace(), "A").CombinedOutput()
	if !strings.Contains(string(told), "because the user said so") {
		t.Errorf("the story is %s (%v)", told, err)
	}
}

func TestEachTaskKeepsItsOwnReason(t *testing.T) {
	t.Parallel()
	path, result := waiting(t, gridtest.Parse(t, twoJobs, "batch.policy=fcfs", "meta.policy=mine", "jobs.A.to=meta", "jobs.B.to=meta"), engine.Options{Trace: true})
	serve(t, path, func(_ string, q struct{ Job struct{ ID string } }) any {
		return object{"site": "a", "why": "it is " + q.Job.ID}
	})
	out := result()
	out.Expect(t, "# expect A start=0\n# expect B start=10")
	for _, job := range []string{"A", "B"} {
		if told, err := gridtest.Command(t, "explain", out.Trace(), job).CombinedOutput(); !strings.Contains(string(told), "because it is jobs!"+job) {
			t.Errorf("the story of %s is %s (%v)", job, told, err)
		}
	}
}

func TestAResizePolicySeesBothBounds(t *testing.T) {
	t.Parallel()
	path, result := waiting(t, gridtest.Parse(t, attaching+`
platform: {sites: [{name: a, nodes: 4}]}
koala: {resize: mine, favour: waiting}
jobs:
  - {id: M, flop: 100G, malleable: {min: 1, max: 9}}
  - {id: R, to: koala, submit: 5, nodes: 2, runtime: 5}`), engine.Options{})
	type question struct {
		Site  string
		Nodes int
		Jobs  []struct{ Size, Min, Max int }
	}
	var asked []string
	serve(t, path, func(ask string, q question) any {
		asked = append(asked, fmt.Sprint(ask, " ", q))
		return object{"by": []int{q.Nodes}}
	})
	result()
	if want := []string{"grow {a 3 [{1 1 9}]}", "shrink {a 2 [{4 1 9}]}", "grow {a 2 [{2 1 9}]}"}; !slices.Equal(asked, want) {
		t.Errorf("it was asked %q, want %q", asked, want)
	}
}

func TestPlacement(t *testing.T) {
	type site struct {
		Name string
		Idle int
	}
	type question struct {
		Components []struct{ Nodes int }
		Sites      []*site
	}
	standIn(t, "koala-worst-fit", "koala.placement", func(_ string, q question) any {
		var parts []object
		for i, c := range q.Components {
			idlest := slices.MaxFunc(q.Sites, func(a, b *site) int { return cmp.Compare(a.Idle, b.Idle) })
			if idlest.Idle -= c.Nodes; idlest.Idle < 0 {
				return object{}
			}
			parts = append(parts, object{"component": i, "site": idlest.Name, "nodes": c.Nodes})
		}
		return object{"parts": parts}
	})
}

func TestResize(t *testing.T) {
	type question struct {
		Nodes int
		Jobs  []struct{ Size, Min, Max int }
	}
	standIn(t, "malleable-fill", "koala.resize", func(ask string, q question) any {
		by := make([]int, len(q.Jobs))
		for i, job := range q.Jobs {
			room := job.Max - job.Size
			if ask == "shrink" {
				i = len(by) - 1 - i
				room = q.Jobs[i].Size - q.Jobs[i].Min
			}
			by[i] = min(room, q.Nodes)
			q.Nodes -= by[i]
		}
		return object{"by": by}
	})
}

func TestRunner(t *testing.T) {
	for _, name := range []string{"malleable-favour-waiting", "malleable-node-failure"} {
		t.Run(name, func(t *testing.T) {
			standIn(t, name, "jobs.0.malleable.decide", func(_ string, q struct{ Sizes []int }) any { return object{"sizes": q.Sizes} })
		})
	}
}
