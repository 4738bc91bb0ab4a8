package trace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var header = Header{Release: "v0", Revision: 7, Name: "test", Scenario: []byte("{}"), Skipped: 3}

// write writes each group of messages as a block. It returns the file, and where
// the header and each of those blocks end.
func write(t failer, path string, blocks ...[]protocol.Envelope) (data []byte, ends []int) {
	w, err := Create(path, header)
	must(t, err)
	for _, block := range slices.Insert(slices.Clone(blocks), 0, nil) {
		must(t, errors.Join(w.Observe(block), w.Flush()))
		info, err := w.file.Stat()
		must(t, err)
		ends = append(ends, int(info.Size()))
	}
	must(t, w.Close(nil))
	data, err = os.ReadFile(path)
	must(t, err)
	return data, ends
}

// read returns the messages of a file up to the first error.
func read(t failer, path string, data []byte, from protocol.Time) (messages []protocol.Envelope, r *Reader, err error) {
	_ = os.Remove(path) // ext4 would sync a file that is overwritten
	must(t, os.WriteFile(path, data, 0o666))
	if r, err = Open(path); err != nil {
		return nil, nil, err
	}
	defer r.Close()
	for e, err := range r.Messages(from) {
		if err != nil {
			return messages, r, err
		}
		messages = append(messages, *e)
	}
	return messages, r, nil
}

// sample returns three blocks of two messages, at the times 0 to 5.
func sample() (blocks [][]protocol.Envelope, all []protocol.Envelope) {
	for i := range 6 {
		all = append(all, protocol.Envelope{Time: protocol.Time(i), From: "a", Seq: uint64(i + 1), To: "b", Kind: "k", Body: []byte{byte(i)}})
	}
	return slices.Collect(slices.Chunk(all, 2)), all
}

func equal(a, b []protocol.Envelope) bool {
	return slices.EqualFunc(a, b, func(x, y protocol.Envelope) bool { return reflect.DeepEqual(x, y) })
}

func TestMessagesAndDigestDoNotDependOnBlocks(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"", "a", "batch/é", "k"})
		var now protocol.Time
		all, digest := make([]protocol.Envelope, rapid.IntRange(0, 30).Draw(t, "messages")), NewDigest()
		for i := range all {
			now = now.Add(protocol.Duration(rapid.Int64Min(0).Draw(t, "elapsed")))
			all[i] = protocol.Envelope{
				Time: now, Step: rapid.IntMin(0).Draw(t, "step"), From: protocol.Address(name.Draw(t, "from")), Seq: rapid.Uint64().Draw(t, "seq"),
				To: protocol.Address(name.Draw(t, "to")), Kind: name.Draw(t, "kind"), Spawn: rapid.Bool().Draw(t, "spawn"),
				Body: rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "body"),
			}
			digest.Add(&all[i])
		}
		data, _ := write(t, path, slices.Collect(slices.Chunk(all, rapid.IntRange(1, 30).Draw(t, "block")))...)
		got, r, err := read(t, path, data, 0)
		must(t, err)
		if want := (Footer{Digest: digest.String(), Messages: int64(len(all))}); !equal(got, all) || *r.Footer != want || r.Cut() != "" {
			t.Fatalf("read %v and %+v", got, r.Footer)
		}
		if !reflect.DeepEqual(r.Header, header) {
			t.Fatalf("the header is %+v", r.Header)
		}
	})
}

func TestAWriterKeepsNoRoomForAHugeMessage(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	_, all := sample()
	all[2].Body = make([]byte, 5*blockTarget)
	w, err := Create(path, header)
	must(t, err)
	must(t, errors.Join(w.Observe(all), w.Close(nil)))
	if kept := cap(w.filling) + cap(w.handedOver) + cap(w.records.data) + cap(w.block); kept > 4*blockTarget {
		t.Errorf("the writer keeps %d bytes", kept)
	}
	data, err := os.ReadFile(path)
	must(t, err)
	got, r, err := read(t, path, data, 0)
	if err != nil || !equal(got, all) {
		t.Fatalf("read %d messages: %v", len(got), err)
	}
	digest := NewDigest()
	for i := range all {
		digest.Add(&all[i])
	}
	if r.Footer.Digest != digest.String() {
		t.Errorf("the digest is %s, want %s", r.Footer.Digest, digest)
	}
}

func TestTheDigestCoversEveryField(t *testing.T) {
	seen := map[string]bool{}
	for _, e := range []protocol.Envelope{
		{}, {Time: 1}, {Step: 1}, {From: "x"}, {Seq: 1}, {To: "x"}, {Kind: "x"}, {Spawn: true}, {Body: []byte("x")},
	} {
		d := NewDigest()
		if d.Add(&e); seen[d.String()] {
			t.Errorf("%+v has the digest of another message", e)
		}
		seen[d.String()] = true
	}
}

func TestATraceCutAtAnyByteOpensUpToItsLastWholeBlock(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	blocks, all := sample()
	data, ends := write(t, path, blocks...)
	for size := range len(data) {
		got, r, err := read(t, path, data[:size], 0)
		whole, _ := slices.BinarySearch(ends, size+1)
		if whole == 0 {
			if !badinput.Is(err) || !strings.Contains(err.Error(), "cut short within its header") {
				t.Fatalf("cut at %d: %v", size, err)
			}
			continue
		}
		if err != nil || !equal(got, all[:2*(whole-1)]) || r.Footer != nil || !strings.Contains(r.Cut(), fmt.Sprintf("ends at byte %d,", ends[whole-1])) {
			t.Fatalf("cut at %d: %d messages, %v", size, len(got), err)
		}
	}
}

func TestEveryFlippedBitIsReportedWithItsPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	blocks, all := sample()
	data, ends := write(t, path, blocks...)
	starts := append([]int{len(magic), int(preambleSize)}, ends...)
	for bit := range 8 * len(data) {
		at, flipped := bit/8, slices.Clone(data)
		flipped[at] ^= 1 << (bit % 8)
		place := at
		if i, _ := slices.BinarySearch(starts, at+1); i > 0 {
			place = starts[i-1]
		}
		got, _, err := read(t, path, flipped, 0)
		if !badinput.Is(err) || !strings.Contains(err.Error(), fmt.Sprintf("at byte %d", place)) {
			t.Fatalf("bit %d of byte %d: %v, want byte %d", bit%8, at, err, place)
		}
		if whole, _ := slices.BinarySearch(ends, at+1); !equal(got, all[:2*max(whole-1, 0)]) {
			t.Fatalf("with byte %d damaged, %d messages were read", at, len(got))
		}
	}
}

// block returns a block with sound checksums, whatever it holds.
func block(head blockHead, data []byte) []byte {
	w, _ := Create(os.DevNull, header)
	defer func() { _ = w.Close(nil) }()
	_ = w.writeBlock(head, data, nil) // the null device takes anything
	return slices.Clone(w.block)
}

func TestWhatIsNoSoundTraceIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	blocks, all := sample()
	data, ends := write(t, path, blocks...)
	begin, first, second := data[:ends[0]], data[ends[0]:ends[1]], data[ends[1]:ends[2]]

	huge, _ := binary.Append(nil, binary.BigEndian, blockHead{Type: messagesBlock, Size: maxBlock + 1})
	// A frame of Zstandard that announces a gigabyte.
	bomb := binary.LittleEndian.AppendUint32([]byte{0x28, 0xb5, 0x2f, 0xfd, 0xa0}, 1<<30)
	bombHead, _ := binary.Append(nil, binary.BigEndian, blockHead{Type: messagesBlock, Size: uint32(len(bomb)), Checksum: checksum(bomb)})
	sum := func(head []byte) []byte { return binary.BigEndian.AppendUint32(head, checksum(head)) }

	for want, file := range map[string][]byte{
		"has format 2 ":                 slices.Concat([]byte(magic), []byte{0, 0, 0, 2}, []byte("anything")),
		"not a Gridstage trace":         []byte("job_id,workload_name\n"),
		"copied as text":                bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")),
		"3 more bytes follow":           slices.Concat(data, []byte("abc")),
		"it holds 4 messages":           slices.Concat(begin, data[ends[1]:]),
		"out of order":                  slices.Concat(begin, second, first),
		"it is not the header":          slices.Concat(data[:preambleSize], first),
		"larger than 256 MiB":           slices.Concat(begin, sum(huge)),
		"exceeds configured limit":      slices.Concat(begin, sum(bombHead), bomb),
		"a record is malformed":         slices.Concat(begin, block(blockHead{Type: messagesBlock}, []byte{0, 0, 7})),
		"outside the times in its head": slices.Concat(begin, block(blockHead{Type: messagesBlock}, []byte{9, 0, 0, 0, 2, 0, 0, 0})),
	} {
		if _, _, err := read(t, path, file, 0); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}

	later := slices.Concat(begin, block(blockHead{Type: 'X'}, []byte("an index")), data[ends[0]:])
	if got, _, err := read(t, path, later, 0); err != nil || !equal(got, all) {
		t.Errorf("with a block of an unknown type: %d messages, %v", len(got), err)
	}
}

func TestFromDoesNotReadEarlierBlocks(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	blocks, all := sample()
	data, ends := write(t, path, blocks...)
	clear(data[ends[0]+headSize : ends[1]])
	if got, r, err := read(t, path, data, 3); err != nil || !equal(got, all[3:]) || r.Footer == nil {
		t.Errorf("from 3: %v, %v", got, err)
	}
	if _, _, err := read(t, path, data, 1); err == nil {
		t.Error("the wiped block was not noticed when it was needed")
	}
}

func TestAWriterRefusesToGoBackInTime(t *testing.T) {
	w, err := Create(filepath.Join(t.TempDir(), File), header)
	must(t, err)
	_, all := sample()
	if err := w.Observe([]protocol.Envelope{all[1], all[0]}); err == nil || !errors.Is(w.Close(nil), err) {
		t.Errorf("got %v", err)
	}
}

func TestAFullDiskIsAnErrorThatStays(t *testing.T) {
	w, err := Create(filepath.Join(t.TempDir(), File), header)
	must(t, err)
	must(t, w.file.Close())
	if w.file, err = os.OpenFile("/dev/full", os.O_WRONLY, 0); err != nil {
		t.Skip("this system has no /dev/full")
	}
	_, all := sample()
	must(t, w.Observe(all[:1]))
	for i, err := range []error{w.Flush(), w.Observe(all[1:]), w.Close(nil)} {
		if !errors.Is(err, syscall.ENOSPC) || !strings.HasPrefix(err.Error(), "record the trace: ") {
			t.Errorf("call %d: %v", i, err)
		}
	}
}

func TestTenMillionMessagesAreReadInConstantMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const messages, limit = 10_000_000, 16 << 20
	path := filepath.Join(t.TempDir(), File)
	w, err := Create(path, header)
	must(t, err)
	step := []protocol.Envelope{{From: "site/a", To: "batch/a", Kind: "done", Body: []byte("\x81\xa3job\xa7jobs!17")}}
	for i := range messages {
		step[0].Time, step[0].Seq = protocol.Time(i), uint64(i)
		if err := w.Observe(step); err != nil {
			t.Fatal(err)
		}
	}
	must(t, w.Close(nil))

	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, most, n := heap(), int64(0), 0
	for _, err := range (&Series{Paths: []string{path}}).Messages(t.Context(), 0) {
		if err != nil {
			t.Fatal(err)
		}
		if n++; n%1_000_000 == 0 {
			most = max(most, heap()-before)
		}
	}
	if t.Logf("the heap grew by at most %d bytes", most); n != messages || most > limit {
		t.Errorf("%d messages took %d bytes", n, most)
	}
}

// FuzzFile reads any file. Checksums stop most of its changes, so FuzzRecords
// goes behind them.
func FuzzFile(f *testing.F) {
	blocks, _ := sample()
	data, ends := write(f, filepath.Join(f.TempDir(), File), blocks...)
	f.Add(data)
	f.Add(data[:ends[1]+5])
	path := filepath.Join(f.TempDir(), File)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, r, err := read(t, path, data, 0)
		if err != nil && !badinput.Is(err) || err == nil && (r.Footer == nil) == (r.Cut() == "") {
			t.Fatalf("the file is neither whole, cut nor refused: %v", err)
		}
	})
}

func FuzzRecords(f *testing.F) {
	encode := func(messages []protocol.Envelope) []byte {
		var flat []byte
		for i := range messages {
			flat = appendFlat(flat, &messages[i])
		}
		return new(recordWriter).convert(flat)
	}
	decode := func(data []byte) (messages []protocol.Envelope) {
		var e protocol.Envelope
		for r := (recordReader{cursor: cursor{data: data}}); len(r.data) > 0 && r.next(&e) == nil; {
			messages = append(messages, e)
		}
		return messages
	}
	_, all := sample()
	f.Add(encode(all))
	f.Fuzz(func(t *testing.T, data []byte) {
		if messages := decode(data); !equal(decode(encode(messages)), messages) {
			t.Fatalf("%v change when they are written again", messages)
		}
	})
}
