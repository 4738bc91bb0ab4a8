package koalatest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// A dice writes random scenarios. Its times are few whole seconds, so that many
// things happen at one instant.
type dice struct {
	*rand.Rand
	sites []int // the nodes of each
}

func (d dice) from(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) oneOf(texts ...string) string { return texts[d.IntN(len(texts))] }

// sometimes returns the text one time in n.
func (d dice) sometimes(n int, format string, args ...any) string {
	if d.IntN(n) > 0 {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (d dice) site() string { return fmt.Sprint("s", d.IntN(len(d.sites))) }

func randomScenario(seed uint64) string {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0))}
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }

	line("platform:\n  sites:")
	for i := range d.from(1, 4) {
		d.sites = append(d.sites, d.from(3, 12))
		line("    - {name: s%d, nodes: %d, speed: %dGf, batch: {policy: %s, reserve: %s%s%s%s}}", i, d.sites[i], d.from(1, 2),
			d.oneOf("fcfs", "easy", "conservative"), d.oneOf("count", "count", "nodes"), d.sometimes(3, ", advance_reservations: true"),
			d.sometimes(4, ", resizing: collection"), d.sometimes(6, ", local_first: true"))
	}
	line("control: {max_steps: 2000%s}", d.sometimes(4, ", latency: %s", d.oneOf("100ms", "1s", "3s")))
	line("koala: {placement: %s, claiming: %s, favour: %s, resize: %s, poll: %s, shrink_deadline: %s, hold_back: %s, slowdown: %s}",
		d.oneOf("worst-fit", "close-to-files", "cluster-min", "flexible-cluster-min"), d.oneOf("atomic", "incremental"),
		d.oneOf("running", "waiting"), d.oneOf("equipartition", "equal-shares", "fill"), d.oneOf("0s", "0s", "7s", "60s"),
		d.oneOf("4s", "1m"), d.oneOf("false", "false", "true"), d.oneOf("1", "1.5"))
	line("files:\n  - {name: f, size: 5GB, replicas: [%s]}\n  - {name: g, size: 20GB, replicas: [%s, %s]}", d.site(), d.site(), d.site())

	var events []string
	line("jobs:")
	for i := range d.from(4, 24) {
		submit := d.IntN(80)
		line("  - {id: j%d, submit: %d, %s%s}", i, submit, d.job(), d.sometimes(8, ", walltime: %d", d.from(5, 60)))
		if d.IntN(8) == 0 {
			events = append(events, fmt.Sprintf("{at: %d, cancel: j%d}", submit+d.IntN(30), i))
		}
	}
	for range d.IntN(5) {
		nodes := d.oneOf("", ", nodes: 0", ", nodes: 1-2")
		events = append(events, fmt.Sprintf("{at: %d, fail: {site: %s%s}, for: %d}", d.IntN(120), d.site(), nodes, d.from(1, 40)))
	}
	// It starts only if every node has been given back, to its site and to KOALA.
	var all []string
	for i, nodes := range d.sites {
		all = append(all, fmt.Sprintf("{site: s%d, nodes: %d}", i, nodes))
	}
	line("  - {id: last, submit: 30d, flop: 1G, components: [%s]}", strings.Join(all, ", "))
	line("events: [%s]", strings.Join(events, ", "))
	return b.String()
}

func (d dice) job() string {
	work := fmt.Sprintf("flop: %dG%s", d.IntN(30)*10, d.sometimes(3, ", speedup: {amdahl: 0.1}"))
	grid := "to: koala, " + work + d.sometimes(3, ", inputs: [%s]", d.oneOf("f", "g", "f, g")) +
		d.sometimes(4, ", priority: 1") + d.sometimes(2, ", retries: 1")
	switch d.IntN(10) {
	case 0, 1:
		return fmt.Sprintf("to: %s, nodes: %d, runtime: %d", d.site(), d.from(1, 5), d.IntN(40))
	case 2:
		return fmt.Sprintf("to: meta, nodes: %d, %s", d.from(1, 3), work)
	case 3:
		return fmt.Sprintf("%s, nodes: %d, flexible: true%s", grid, d.from(1, 14), d.sometimes(2, ", malleable: {max: 16}"))
	case 4, 5:
		components, _ := d.components()
		return grid + components
	case 6, 7:
		least := 1 << d.IntN(3)
		return grid + d.malleable(least, least+d.IntN(12))
	}
	components, nodes := d.components()
	return grid + components + d.malleable(d.from(1, nodes), nodes+d.IntN(12))
}

func (d dice) components() (text string, total int) {
	var all []string
	for range d.from(1, 3) {
		nodes := 1 << d.IntN(3)
		total += nodes
		all = append(all, fmt.Sprintf("{nodes: %d%s%s}", nodes, d.sometimes(4, ", site: %s", d.site()), d.sometimes(4, ", max_nodes: %d", nodes+d.IntN(4))))
	}
	return ", components: [" + strings.Join(all, ", ") + "]", total
}

func (d dice) malleable(least, most int) string {
	want := func() string { return fmt.Sprintf("{after: %d, nodes: %d}", d.IntN(20), d.from(least, most)) }
	return fmt.Sprintf(", malleable: {min: %d, max: %d, sizes: %s, coupling: %s, resize_cost: %s, adapt_every: %s%s%s%s}",
		least, most, d.oneOf("any", "any", "pow2"), d.oneOf("in-step", "pool"), d.oneOf("0s", "2s", "5s"), d.oneOf("0s", "3s", "10s"),
		d.sometimes(4, ", drift: 1s"), d.sometimes(3, ", wants: [%s, %s]", want(), want()),
		d.sometimes(4, ", rules: [%s]", d.oneOf("{on: shrink, do: decline}", "{on: offer, do: decline}", "{on: offer, do: accept, step: 1}",
			"{on: offer, remaining_below: 10s, do: decline}")))
}

func TestRandomScenariosKeepTheInvariants(t *testing.T) {
	seeds := uint64(600)
	if testing.Short() {
		seeds = 100
	}
	kinds := map[string]int{}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { audit(t, randomScenario(seed), kinds) })
	}
	for _, kind := range []string{"refused", "lost", "moved", "requeue", "grow", "shrink", "ask", "deny", "hand-back", "resized", "arrived"} {
		if kinds[kind] == 0 {
			t.Errorf("no scenario had a %s message", kind)
		}
	}
}

func audit(t *testing.T, text string, kinds map[string]int) {
	defer func() {
		if t.Failed() {
			t.Log(text)
		}
	}()
	s := gridtest.Parse(t, text)
	a := newAuditor(s, kinds)
	out := gridtest.Run(t, s, engine.Options{Observers: []engine.Observer{a}})
	if err := a.close(); err != nil {
		t.Fatal(err)
	}
	out.Expect(t, "# expect last state=COMPLETED_SUCCESSFULLY requeues=0")
}

func TestRandomScenariosGiveOneTrace(t *testing.T) {
	for seed := range uint64(8) {
		gridtest.Same(t, gridtest.Parse(t, randomScenario(seed)), 3)
	}
}
