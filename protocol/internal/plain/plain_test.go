package plain_test

import (
	"bytes"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
	"github.com/gridstage/gridstage/protocol/internal/plain"
)

func library(t rapid.TB, v any) []byte {
	var out bytes.Buffer
	encoder := msgpack.NewEncoder(&out)
	encoder.UseCompactInts(true)
	encoder.SetOmitEmpty(true)
	if err := encoder.Encode(v); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// agree checks both directions against the library.
func agree[T any](t rapid.TB, v *T) {
	want := library(t, v)
	if got, ok := plain.Append(nil, v); !ok || !bytes.Equal(got, want) {
		t.Fatalf("%+v is %x (%v), want %x", v, got, ok, want)
	}
	var ours, theirs T
	if err := msgpack.Unmarshal(want, &theirs); err != nil {
		t.Fatal(err)
	}
	if !plain.Decode(want, &ours) || !reflect.DeepEqual(ours, theirs) {
		t.Fatalf("%x gives %+v, want %+v", want, ours, theirs)
	}
}

func agreeAtRandom[T any](t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { agree(t, new(rapid.Make[T]().Draw(t, "value"))) })
}

func TestMessagesAreTheLibrarysBytes(t *testing.T) {
	t.Run("submit", agreeAtRandom[protocol.Submit])
	t.Run("start", agreeAtRandom[protocol.Start])
	t.Run("ended", agreeAtRandom[protocol.Ended])
	t.Run("delivered", agreeAtRandom[protocol.Delivered])
	t.Run("runner", agreeAtRandom[protocol.RunnerConfig])
	t.Run("site", agreeAtRandom[protocol.SiteConfig])
}

type Sized struct {
	Int   int64  `msgpack:"int"`
	Uint  uint64 `msgpack:"uint"`
	Text  string `msgpack:"text"`
	Bytes []byte `msgpack:"bytes"`
	List  []bool `msgpack:"list"`
}

func TestEveryWidthOfNumberAndLength(t *testing.T) {
	for bits := range 64 {
		for _, n := range []int64{1<<bits - 1, 1 << bits, -1 << bits, -1<<bits - 1} {
			v := Sized{Int: n, Uint: uint64(n)}
			if n >= 0 && n <= 1<<16 {
				v.Text, v.Bytes, v.List = strings.Repeat("a", int(n)), make([]byte, n), make([]bool, n)
			}
			agree(t, &v)
		}
	}
	agree(t, &protocol.Work{Flop: math.Copysign(0, -1)})
	agree(t, &protocol.Job{
		ID: "w!1", Submit: 1, To: "a", Owner: "b", Nodes: 1, Retries: 1, Profile: "p", WarmUp: true, Request: &protocol.Request{},
		Work: protocol.Work{Runtime: 1, Flop: 1, Speedup: &protocol.Speedup{}, Walltime: 1, StageIn: 1, StageOut: 1, Task: &protocol.Task{}},
	}) // sixteen fields need a longer head
}

func TestAValueKeepsNothingOfItsBytes(t *testing.T) {
	want := Sized{Text: "text", Bytes: []byte("bytes")}
	data := library(t, &want)
	var got Sized
	plain.Decode(data, &got)
	if clear(data); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

type chain struct {
	Next *chain `msgpack:"next"`
}

// level is a number that gives itself another form.
type level int

func (*level) UnmarshalText([]byte) error { return nil }

func TestOtherTypesAreLeftToTheLibrary(t *testing.T) {
	for _, v := range []any{
		nil, Sized{}, (*Sized)(nil), new(chain), new(time.Time), new(map[string]int), new([]any), new(float32), new(level), new([4]byte),
		new(struct{ Untagged int }), new(struct{ *Sized }),
		new(struct {
			N int `msgpack:"n,omitempty"`
		}),
		new(struct {
			Shadow int `msgpack:"int"`
			Sized
		}),
	} {
		if _, ok := plain.Append(nil, v); ok || plain.Decode([]byte{0x80}, v) {
			t.Errorf("%T is taken for plain", v)
		}
	}
}

// FuzzDecode checks that whatever is not declined means what it does to the library.
func FuzzDecode(f *testing.F) {
	f.Add(library(f, &protocol.Ended{Outcomes: []protocol.Outcome{{
		Job: "w!1", Start: -200, Finish: 1 << 40, Spans: []protocol.Span{{Nodes: protocol.NodeRange(3, 300)}}, Tally: &protocol.Tally{Grows: 1},
	}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var ours, theirs protocol.Ended
		if !plain.Decode(data, &ours) {
			return
		}
		if err := msgpack.Unmarshal(data, &theirs); err != nil || !reflect.DeepEqual(ours, theirs) {
			t.Fatalf("%x gives %+v, and to the library %+v, %v", data, ours, theirs, err)
		}
	})
}

func BenchmarkJob(b *testing.B) {
	job := &protocol.Job{ID: "log!123456", Submit: 1 << 40, To: "batch/a", Nodes: 16, Work: protocol.Work{Runtime: 1 << 30, Walltime: 1 << 32}}
	b.Run("plain", func(b *testing.B) {
		var data []byte
		for b.Loop() {
			data, _ = plain.Append(data[:0], job)
			plain.Decode(data, new(protocol.Job))
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			_ = msgpack.Unmarshal(library(b, job), new(protocol.Job))
		}
	})
}
