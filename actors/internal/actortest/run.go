package actortest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A Run is a scenario that a test has made up, to compare two ways of playing it.
type Run []protocol.Envelope

// Spawn adds an actor at time zero.
func (r *Run) Spawn(a protocol.Address, config protocol.Message) {
	*r = append(*r, protocol.Envelope{From: protocol.Operator, To: a, Spawn: true, Message: config})
}

// Send adds a message from outside.
func (r *Run) Send(at protocol.Time, to protocol.Address, msg protocol.Message) {
	*r = append(*r, protocol.Envelope{Time: at, From: protocol.Operator, To: to, Message: msg})
}

// Submit adds a job at its time.
func (r *Run) Submit(job protocol.Job) {
	r.Send(job.Submit, job.To, &protocol.Submit{Jobs: []protocol.Job{job}})
}

// AddSites adds emulated sites of 8 to 16 nodes, with any backfilling, of which some lose
// nodes for a while within the first hour.
func (r *Run) AddSites(random *rand.Rand, n int) (sites []protocol.SiteInfo) {
	for i := range n {
		info := protocol.SiteInfo{Name: fmt.Sprint("s", i), Nodes: 8 + random.IntN(9), Speed: 1}
		site := &protocol.SiteConfig{Name: info.Name, Speed: 1}
		if random.IntN(3) == 0 {
			at := protocol.Time(0).Add(Minutes(random, 60))
			site.Failures = []protocol.Failure{{Nodes: protocol.NodeRange(16*i, 3), At: at, Until: at.Add(Minutes(random, 10))}}
		}
		r.Spawn(protocol.SiteAddress(info.Name), site)
		r.Spawn(protocol.BatchAddress(info.Name), &protocol.BatchConfig{
			Site: info.Name, Nodes: protocol.NodeRange(16*i, info.Nodes), Speed: 1,
			Policy: []string{"fcfs", "easy", "conservative"}[random.IntN(3)], Depth: []int{0, 0, 3}[random.IntN(3)],
		})
		sites = append(sites, info)
	}
	return sites
}

// Minutes draws from 1 to n whole minutes, so that many things fall on one instant.
func Minutes(random *rand.Rand, n int) protocol.Duration {
	return protocol.Duration(1+random.IntN(n)) * protocol.Minute
}

// Result is what came of a Run.
type Result struct {
	// Outcomes are in the order of the jobs' ids.
	Outcomes []protocol.Outcome
	// Sent counts the messages of each kind.
	Sent map[string]int
}

// Play plays the run to its end.
func (r *Run) Play(t testing.TB, registry *actors.Registry) Result {
	t.Helper()
	result := Result{Sent: map[string]int{}}
	g := &grid{registry: registry, cells: map[protocol.Address]*cell{}}
	g.heard = func(e *protocol.Envelope) {
		result.Sent[e.Message.Kind()]++
		if ended, ok := e.Message.(*protocol.Ended); ok {
			result.Outcomes = append(result.Outcomes, ended.Outcomes...)
		}
	}
	g.failed = func(a protocol.Address, err error) { t.Fatalf("%s fails at %v: %v", a, g.now, err) }
	for _, e := range *r {
		g.post(delivery{e, true})
	}
	g.playThrough(protocol.Never)
	slices.SortFunc(result.Outcomes, func(a, b protocol.Outcome) int { return cmp.Compare(a.Job, b.Job) })
	return result
}

// Compare fails unless both results have the same outcomes, one for each of that many jobs.
func Compare(t *testing.T, jobs int, got, want Result) {
	t.Helper()
	if len(got.Outcomes) != jobs || len(want.Outcomes) != jobs {
		t.Fatalf("%d and %d jobs have ended, of %d", len(got.Outcomes), len(want.Outcomes), jobs)
	}
	for i := range jobs {
		if !reflect.DeepEqual(got.Outcomes[i], want.Outcomes[i]) {
			t.Fatalf("the outcome is\n%+v\nand not\n%+v", got.Outcomes[i], want.Outcomes[i])
		}
	}
}
