package pool_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// randomScenario returns sites that mostly keep to their own users, and now and then
// hear from everything else that a grid can have. Times are round, so that many coincide.
func randomScenario(r *rand.Rand) string {
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	sites := 2 + r.IntN(4)
	site := func() string { return fmt.Sprint("s", r.IntN(sites)) }

	say("seed: %d\ncontrol: {latency: %s}\nmeta: {resubmit: %s}", r.IntN(1000), pick("0s", "0s", "0s", "1s"), pick("false", "false", "false", "true"))
	say("koala: {poll: %s, favour: %s}\nplatform:\n  sites:", pick("0s", "0s", "30s"), pick("running", "waiting"))
	for i := range sites {
		say("    - {name: s%d, nodes: %d, batch: {policy: %s}}", i, 4+r.IntN(8), pick("fcfs", "easy", "conservative", "slurm"))
	}
	say("workloads:\n  - generate: {jobs: %s, every: 10s, mix: [{to: local, max_nodes: 4, runtime: 20s, walltime: 40s, spread: 4, retries: 1, stage_in: %s}]}",
		pick("30", "200", "600"), pick("0B", "100MB"))
	say("jobs:")
	for i := range 1 + r.IntN(20) {
		what := pick("to: "+site(), "to: "+site(), "to: meta", "to: meta", "to: koala", "to: koala, malleable: {min: 1, max: 6}",
			"to: koala, components: [{nodes: 2}, {nodes: 2}]", fmt.Sprintf("to: %s, after_any: [j0]", site()))
		if i == 0 {
			what = "to: " + site()
		}
		say("  - {id: j%d, submit: %ds, runtime: %ds, retries: 1, %s}", i, 60*r.IntN(5*i+1), 30*(1+r.IntN(8)), what)
	}
	if r.IntN(3) == 0 {
		say("classify: {goal: %s, method: %s, iterations: 3, tasks: 12, task: {flop: 60G}}", pick("c1", "c3"), pick("baseline", "paper", "informed"))
	}
	say("events:\n  - {at: %ds, cancel: j0}", 30*r.IntN(9))
	for range r.IntN(3) {
		say("  - {at: %ds, fail: {site: %s, nodes: 0-1}, for: 2m}", 60*r.IntN(30), site())
	}
	return text.String()
}

func TestRandomScenariosAreTheSameOnSeveralCores(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := gridtest.Parse(t, randomScenario(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))))
		want := gridtest.Run(t, s, engine.Options{Trace: true})
		// With so many cores, the lightest work is worth sharing.
		want.MustMatch(t, "on many cores", gridtest.Run(t, s, engine.Options{Trace: true, Cores: 64}))
	})
}

// A sniper kills one of a run's processes at random steps.
type sniper struct {
	pool.Launcher
	random *rand.Rand
	kills  int

	mu       sync.Mutex
	launched []pool.Process
}

func (s *sniper) Launch(ctx context.Context, a pool.Assignment) (pool.Process, error) {
	p, err := s.Launcher.Launch(ctx, a)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.launched = append(s.launched, p)
	}
	return p, err
}

func (s *sniper) Observe([]protocol.Envelope) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kills > 0 && len(s.launched) > 0 && s.random.IntN(200) == 0 {
		s.kills--
		s.launched[s.random.IntN(len(s.launched))].Kill()
	}
	return nil
}

func TestRandomScenariosAreTheSameWhereverTheyRunAndDie(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*scenarios) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := gridtest.Parse(t, randomScenario(random))
			killer := &sniper{random: random, kills: 3 * random.IntN(2)}
			got := gridtest.Run(t, s, engine.Options{
				Trace: true, Processes: []int{2, 3, engine.Each}[seed%3], Observers: []engine.Observer{killer},
				Launcher: func(l pool.Launcher) pool.Launcher {
					killer.Launcher = l
					return killer
				},
			})
			gridtest.Run(t, s, engine.Options{Trace: true}).MustMatch(t, "in several processes", got)
		})
	}
}

var scenarios = flag.Int("scenarios", 12, "how many random scenarios to run in several processes")

func TestSitesThatKeepToThemselvesTakeFewRounds(t *testing.T) {
	t.Parallel()
	s := gridtest.Parse(t, `
platform: {sites: [{name: a, nodes: 8}, {name: b, nodes: 8}, {name: c, nodes: 8}, {name: d, nodes: 8}]}
workloads: [{generate: {jobs: 8000, every: 10s, mix: [{to: local, max_nodes: 4, runtime: 20s, spread: 4}]}}]`)
	if rounds := gridtest.Run(t, s, engine.Options{Processes: 3}).Runtime.Rounds; rounds == 0 || rounds > 80 {
		t.Errorf("8,000 jobs took %d rounds", rounds)
	}
}
