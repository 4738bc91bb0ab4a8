package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/busserver"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T) *nats.Conn {
	g, err := busserver.Open(busserver.Config{Dir: t.TempDir(), Store: true, Log: zap.NewNop()})
	must(t, err)
	t.Cleanup(g.Close)
	conn, err := bus.Connect(g.Own(token.Bus).Endpoint, "test")
	must(t, err)
	t.Cleanup(conn.Close)
	return conn.NATS()
}

func hasRoom() error { return nil }

func open(t *testing.T, conn *nats.Conn) (l *Ledger, journal []*Change) {
	t.Helper()
	l, err := Open(t.Context(), conn, Config{Grid: "g", Log: zap.NewNop()}, func(c *Change) { journal = append(journal, c) })
	must(t, err)
	return l, journal
}

func TestAStartReadsOnlyFromTheLastCheckpoint(t *testing.T) {
	conn := connect(t)
	l, _ := open(t, conn)
	large := []*api.Job{{ID: 1, Reason: strings.Repeat("x", 3<<20)}}
	for i, due := range []bool{false, true} {
		if must(t, l.Append(t.Context(), &Change{Jobs: large})); l.Due() != due {
			t.Fatalf("after change %d, Due is %v", i, !due)
		}
	}
	must(t, l.Append(t.Context(), &Change{Whole: true, LastID: 7}))
	must(t, l.Append(t.Context(), &Change{LastID: 8}))
	l, journal := open(t, conn)
	if len(journal) != 2 || journal[0].LastID != 7 || journal[1].LastID != 8 || l.Due() {
		t.Errorf("the journal is %+v", journal)
	}
	if info, err := l.store.objects.Info(t.Context()); err != nil || info.State.Msgs != 0 {
		t.Errorf("the large changes have left %+v, %v", info.State, err)
	}
}

func TestOnlyTheLastToWriteMayGoOn(t *testing.T) {
	conn := connect(t)
	first, _ := open(t, conn)
	must(t, first.Append(t.Context(), &Change{Epoch: 1}))
	second, _ := open(t, conn)
	must(t, second.Append(t.Context(), &Change{Epoch: 2}))
	if err := first.Append(t.Context(), &Change{Epoch: 1}); !errors.Is(err, errSuperseded) {
		t.Errorf("the first got %v", err)
	}
	must(t, second.Append(t.Context(), &Change{Epoch: 2}))
}

func TestArchivingTwiceKeepsOneOfEach(t *testing.T) {
	l, _ := open(t, connect(t))
	must(t, l.Archive(t.Context(), []*api.Job{{ID: 2}, {ID: PageSize}}, nil))
	must(t, l.Archive(t.Context(), []*api.Job{{ID: 1}, {ID: 2}}, nil))
	page, err := l.Page(t.Context(), 0)
	if must(t, err); len(page) != 2 || page[0].ID != 1 || page[1].ID != 2 {
		t.Errorf("the page is %+v", page)
	}
	must(t, l.Forget(t.Context(), 0, func(*api.Job) bool { return true }))
	if pages, err := l.Pages(t.Context()); err != nil || len(pages) != 1 || pages[0] != 1 {
		t.Errorf("the pages are %v, %v", pages, err)
	}
}

func TestASweepSparesATransferUnderWay(t *testing.T) {
	l, _ := open(t, connect(t))
	data := []byte("chunk")
	name := api.ChunkName(data)
	must(t, l.PutChunk(t.Context(), Sender{Job: 1}, name, data, hasRoom))
	must(t, l.Credit(t.Context(), name, 1))
	forgotten := func() (map[string]bool, error) { return map[string]bool{name: false}, nil }
	for _, want := range []int{0, len(data)} {
		if freed, err := l.Sweep(t.Context(), Sweeping{Mark: forgotten}); err != nil || freed != int64(want) {
			t.Errorf("freed %d, %v; want %d", freed, err, want)
		}
		l.Claim([]string{name})
	}
	if info, err := l.store.objects.Info(t.Context()); err != nil || info.State.Msgs != 0 {
		t.Errorf("the chunk and its credit have left %+v, %v", info.State, err)
	}
}

func TestDiscardSparesWhatAnotherWants(t *testing.T) {
	l, _ := open(t, connect(t))
	refused, other := Sender{Job: 1, Attempt: 1}, Sender{Job: 2, Attempt: 1}
	put := func(from Sender, text string) {
		must(t, l.PutChunk(t.Context(), from, api.ChunkName([]byte(text)), []byte(text), hasRoom))
	}
	put(other, "older")
	l.Claim([]string{api.ChunkName([]byte("older"))})
	for _, text := range []string{"older", "own", "shared", "claimed"} {
		put(refused, text)
	}
	put(other, "shared")
	l.Claim([]string{api.ChunkName([]byte("claimed"))})
	must(t, l.Discard(t.Context(), refused))
	for _, text := range []string{"older", "own", "shared", "claimed"} {
		if err := l.Require(t.Context(), []string{api.ChunkName([]byte(text))}); errors.Is(err, ErrLost) != (text == "own") {
			t.Errorf("the chunk %q gives %v", text, err)
		}
	}
}

// The first release reads and writes objects through the client library.
func TestObjectsAreThoseOfTheObjectStore(t *testing.T) {
	l, _ := open(t, connect(t))
	bucket, err := l.store.js.ObjectStore(t.Context(), l.store.bucket)
	must(t, err)
	data := bytes.Repeat([]byte("seven b"), 400_000)
	must(t, l.store.putObject(t.Context(), "ours", data, nil))
	if got, err := bucket.GetBytes(t.Context(), "ours"); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the library reads %d bytes, %v", len(got), err)
	}
	_, err = bucket.PutBytes(t.Context(), "theirs", data)
	must(t, err)
	if got, err := l.store.getObject(t.Context(), "theirs"); err != nil || !bytes.Equal(got, data) {
		t.Errorf("we read %d bytes, %v", len(got), err)
	}
}

func TestASweepTakesPiecesThatNoObjectNames(t *testing.T) {
	l, _ := open(t, connect(t))
	must(t, l.Append(t.Context(), &Change{Jobs: []*api.Job{{ID: 1, Reason: strings.Repeat("x", 2<<20)}}}))
	before, err := l.store.subjects(t.Context(), l.store.objects, ">")
	must(t, err)
	_, err = l.store.putPieces(t.Context(), "cut-short", []byte("piece"))
	must(t, err)
	_, err = l.Sweep(t.Context(), Sweeping{Since: time.Now(), Mark: func() (map[string]bool, error) { return nil, nil }})
	must(t, err)
	if after, err := l.store.subjects(t.Context(), l.store.objects, ">"); err != nil || len(after) != 2 || !maps.Equal(before, after) {
		t.Errorf("the subjects were %v, and are %v, %v", before, after, err)
	}
}

func TestAWriteThatWasGivenUpIsNotTakenForAnotherClocks(t *testing.T) {
	conn := connect(t)
	l, _ := open(t, conn)
	_, err := l.store.put(t.Context(), journalSubject, 0, &Change{Epoch: 1}, false)
	must(t, err)
	must(t, l.Append(t.Context(), &Change{Epoch: 2}))
	if _, journal := open(t, conn); len(journal) != 2 || journal[1].Epoch != 2 {
		t.Errorf("the journal is %+v", journal)
	}
}

// The record is spelled out, so that a change of names cannot pass.
func TestVersionOneIsReadAndANewerOneRefused(t *testing.T) {
	type m = map[string]any
	conn := connect(t)
	l, _ := open(t, conn)
	publish := func(number int) {
		value, err := protocol.Encode(m{"epoch": 3, "last_id": 5, "of_a_later_release": true, "jobs": []m{{
			"id": 5, "state": "RUNNING", "attempt": 2, "parts": []m{{"site": "lab", "worker": "a.b"}},
			"request": m{"spec": m{"to": "meta", "nodes": 1, "command": m{"args": []string{"true"}}}},
		}}})
		must(t, err)
		data, err := protocol.Encode(m{"version": number, "value": value})
		must(t, err)
		_, err = l.store.js.Publish(t.Context(), "gridstage-ledger.g.journal", data)
		must(t, err)
	}
	publish(1)
	_, journal := open(t, conn)
	if j := journal[0].Jobs[0]; journal[0].Epoch != 3 || j.ID != 5 || j.State != api.Running || j.Attempt != 2 ||
		j.Parts[0].Worker != "a.b" || j.Spec.To != protocol.Meta || j.Spec.Command.Args[0] != "true" {
		t.Errorf("read %+v", journal[0])
	}
	publish(version + 1)
	if _, err := Open(t.Context(), conn, Config{Grid: "g", Log: zap.NewNop()}, func(*Change) {}); err == nil || !strings.Contains(err.Error(), "use a newer Gridstage") {
		t.Errorf("got %v", err)
	}
}

func TestPassesOverTheStoreTakeBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it stores 600 MB")
	}
	l, _ := open(t, connect(t))
	needed, data := map[string]bool{}, make([]byte, api.ChunkSize)
	for i := range 600 {
		binary.BigEndian.PutUint64(data, uint64(i))
		name := api.ChunkName(data)
		must(t, l.PutChunk(t.Context(), Sender{Job: 1}, name, data, hasRoom))
		l.Claim([]string{name})
		needed[name] = false
	}
	for _, dryRun := range []bool{true, false} {
		_, err := l.Sweep(t.Context(), Sweeping{DryRun: dryRun, Mark: func() (map[string]bool, error) { return needed, nil }})
		must(t, err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	if t.Logf("the heap has reached %d MB", memory.HeapSys>>20); memory.HeapSys > 450<<20 {
		t.Error("that is nearly as much as the store")
	}
}
