package storefaults

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

// An oldGrid is written by the first release, on a server whose small messages
// make even small values objects of several pieces.
type oldGrid struct {
	*grid
	js     jetstream.JetStream
	id     string
	tested release.Program
}

func newOldGrid(t *testing.T) *oldGrid {
	s := startServer(t, withJetStream+withUser+"max_payload: 4096")
	g := &oldGrid{grid: newGrid(t, "--bus", s.url()), js: connect(t, s.url())}
	g.tested, g.program = g.program, release.First.Program(t)
	g.restart()
	g.id = g.status().Grid
	return g
}

func (g *oldGrid) upgrade() {
	g.Helper()
	g.program = g.tested
	g.restart()
}

func (g *oldGrid) stream(name string) jetstream.Stream {
	stream, err := g.js.Stream(g.Context(), name)
	must(g.T, err)
	return stream
}

func (g *oldGrid) bucket() jetstream.ObjectStore {
	bucket, err := g.js.ObjectStore(g.Context(), "gridstage_"+g.id)
	must(g.T, err)
	return bucket
}

// damage does to an object what a change of leader did: its first piece has the bytes of its last.
func (g *oldGrid) damage(name string) {
	g.Helper()
	info, err := g.bucket().GetInfo(g.Context(), name)
	must(g.T, err)
	stream, subject := g.stream("OBJ_"+info.Bucket), "$O."+info.Bucket+".C."+info.NUID
	var pieces [][]byte
	for next := uint64(1); len(pieces) < int(info.Chunks); {
		m, err := stream.GetMsg(g.Context(), next, jetstream.WithGetMsgSubject(subject))
		must(g.T, err)
		pieces, next = append(pieces, m.Data), m.Sequence+1
	}
	pieces[0] = pieces[len(pieces)-1]
	must(g.T, stream.Purge(g.Context(), jetstream.WithPurgeSubject(subject)))
	for _, piece := range pieces {
		_, err := g.js.Publish(g.Context(), subject, piece)
		must(g.T, err)
	}
}

// damageRecord damages the first large record of a subject.
func (g *oldGrid) damageRecord(subject string) {
	g.Helper()
	stream := g.stream("gridstage_" + g.id)
	var record struct {
		Object string `msgpack:"object"`
	}
	for next := uint64(1); record.Object == ""; {
		m, err := stream.GetMsg(g.Context(), next, jetstream.WithGetMsgSubject("gridstage-ledger."+g.id+"."+subject))
		must(g.T, err)
		must(g.T, msgpack.Unmarshal(m.Data, &record))
		next = m.Sequence + 1
	}
	g.damage(record.Object)
}

// damageChunk damages the chunk that holds some text.
func (g *oldGrid) damageChunk(text string) {
	g.Helper()
	objects, err := g.bucket().List(g.Context())
	must(g.T, err)
	for _, o := range objects {
		content, err := g.bucket().GetString(g.Context(), o.Name)
		if err == nil && strings.HasPrefix(o.Name, "chunk/") && strings.HasPrefix(content, text) {
			g.damage(o.Name)
			return
		}
	}
	g.Fatalf("no chunk begins with %q", text)
}

// untilLost waits until status names a loss.
func (g *oldGrid) untilLost(text string) {
	g.Helper()
	g.until("status says "+text, func() bool { return strings.Contains(g.run("status"), text) })
}

func TestAJobWithADamagedOutputIsNamedAndRunsAgain(t *testing.T) {
	t.Parallel()
	g := newOldGrid(t)
	g.worker(1)
	b := g.newBatch(3, 10_000)
	b.submit()
	g.untilIdle()
	g.damageChunk("out-2")
	g.upgrade()
	g.untilLost("results of jobs 2 are damaged")
	g.mustSay(g.expect("2", failed).Reason, "damaged")

	// Damage is also noticed when it is met, long after the first start.
	g.damageChunk("out-3")
	g.fails([]string{"fetch", "3"}, "damaged", "submit the job again")
	b.submit()
	b.mustReturnAll()
	if b.runs() != 5 {
		t.Errorf("%d commands have run, want the three and the two that were lost", b.runs())
	}

	g.restart()
	if lost := g.status().Lost; len(lost) != 2 {
		t.Errorf("after a restart, the losses are %q", lost)
	}
	g.run("prune", "--older-than", "0")
	if lost := g.status().Lost; len(lost) != 0 {
		t.Errorf("after a prune, the losses are %q", lost)
	}
}

func TestADamagedInputIsNamedAndMendedBySendingItAgain(t *testing.T) {
	t.Parallel()
	g := newOldGrid(t)
	b := g.newBatch(2, 10_000)
	b.submit()
	g.damageChunk("input")
	g.upgrade()
	g.untilLost("inputs of jobs 1-2 are damaged")
	b.submit()
	g.worker(1)
	b.mustReturnAll()
}

func TestAGridWithADamagedJournalStarts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		then [][]string
		lost string
	}{
		"a submission":    {[][]string{{"submit", "--", "true"}, {"cancel", "5"}}, "ids 2-4, 6-21 are lost"},
		"the last record": {nil, "ids 2-"},
		"a checkpoint":    {[][]string{{"cancel", "1"}, {"prune"}, {"submit", "--", "true"}}, "ids 2-21 are lost"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newOldGrid(t)
			g.run("submit", "--", "true")
			b := g.newBatch(20, 10)
			b.submit()
			for _, command := range c.then {
				g.run(command...)
			}
			g.up.Kill()
			g.damageRecord("journal")
			g.upgrade()
			g.mustSay(g.up.Log(), "of the journal is damaged", c.lost)
			g.restart()
			g.mustSay(g.run("status"), "LOST", c.lost)
			g.fails([]string{"fetch", "21"}, "are lost")

			g.worker(2)
			b.submit()
			b.mustReturnAll()
			g.fails([]string{"fetch", "21"}, "are lost") // no id is given out twice
			if j := g.jobs("1")[0]; j.State != succeeded && j.State != killed {
				t.Errorf("the job before the damage is %+v", j)
			}
		})
	}
}

func TestAGridWithADamagedArchiveGoesOn(t *testing.T) {
	t.Parallel()
	g := newOldGrid(t)
	g.worker(2)
	b := g.newBatch(20, 10)
	b.submit()
	g.untilIdle()
	g.run("prune") // nothing is that old, but all is archived
	g.damageRecord("page.0")
	g.upgrade()
	g.untilLost("a page of the archive is damaged")
	if jobs := g.jobs(); len(jobs) != 0 {
		t.Errorf("the damaged page yields %v", jobs)
	}
	g.fails([]string{"fetch", "batch"}, "damaged", "submit them again")
	b.submit()
	g.untilIdle()
	g.run("prune")
	g.restart()
	b.mustReturnAll()
}
