package protocol_test

import (
	"bytes"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

func TestDurationsPrintExactly(t *testing.T) {
	for d, want := range map[protocol.Duration]string{
		0: "0s", 1: "0.000001s", 300_000: "0.3s", 90 * protocol.Second: "90s", -1_500_000: "-1.5s", 1_020_300: "1.0203s",
	} {
		if got := d.String(); got != want {
			t.Errorf("%d prints as %s, want %s", int64(d), got, want)
		}
	}
}

func TestTimeSaturatesAtNever(t *testing.T) {
	for _, got := range []protocol.Time{protocol.Never.Add(1), protocol.Time(5).Add(math.MaxInt64), protocol.Time(0).Add(protocol.Seconds(1e300))} {
		if got != protocol.Never {
			t.Errorf("got %v", got)
		}
	}
}

// fromMembers builds a set without the methods under test.
func fromMembers(members map[int]bool) (s protocol.NodeSet) {
	for _, node := range slices.Sorted(maps.Keys(members)) {
		if last := len(s) - 1; last >= 0 && s[last][1] == node-1 {
			s[last][1] = node
		} else {
			s = append(s, [2]int{node, node})
		}
	}
	return s
}

func TestNodeSetAgainstAMap(t *testing.T) {
	members := rapid.MapOf(rapid.IntRange(0, 20), rapid.Just(true))
	rapid.Check(t, func(t *rapid.T) {
		a, b, n := members.Draw(t, "a"), members.Draw(t, "b"), rapid.IntRange(0, 22).Draw(t, "n")
		union, minus, both, lowest := map[int]bool{}, map[int]bool{}, map[int]bool{}, map[int]bool{}
		for node := range 21 {
			for _, in := range []struct {
				set   map[int]bool
				holds bool
			}{{union, a[node] || b[node]}, {minus, a[node] && !b[node]}, {both, a[node] && b[node]}, {lowest, a[node] && len(lowest) < n}} {
				if in.holds {
					in.set[node] = true
				}
			}
		}
		s, u := fromMembers(a), fromMembers(b)
		got := []protocol.NodeSet{s.Union(u), s.Minus(u), s.Intersect(u), s.Lowest(n), s, u}
		for i, want := range []map[int]bool{union, minus, both, lowest, a, b} {
			if !reflect.DeepEqual(got[i], fromMembers(want)) || got[i].Len() != len(want) {
				t.Fatalf("result %d is %#v, want %#v", i, got[i], fromMembers(want))
			}
		}
	})
}

func TestSpeedup(t *testing.T) {
	table := &protocol.Speedup{Table: []protocol.SpeedupPoint{{Nodes: 3, Speedup: 2}, {Nodes: 7, Speedup: 4}}}
	for _, c := range []struct {
		law   *protocol.Speedup
		nodes int
		want  float64
	}{{nil, 8, 8}, {&protocol.Speedup{Serial: 0.25}, 5, 2.5}, {table, 1, 1}, {table, 2, 1.5}, {table, 3, 2}, {table, 6, 3.5}, {table, 99, 4}} {
		if got := c.law.On(c.nodes); got != c.want {
			t.Errorf("%+v on %d nodes is %v, want %v", c.law, c.nodes, got, c.want)
		}
	}
}

func TestEncodingLeavesOutEmptyFields(t *testing.T) {
	for _, m := range []*protocol.Submit{{Why: "x"}, {Why: "x", Jobs: []protocol.Job{}}} {
		if got, err := protocol.Encode(m); err != nil || string(got) != "\x81\xa3why\xa1x" {
			t.Errorf("%+v is %q, %v", m, got, err)
		}
	}
}

func TestDecodeIgnoresFieldsOfALaterRelease(t *testing.T) {
	var m protocol.Cancel
	if err := protocol.Decode([]byte("\x82\xa3new\x92\x01\x02\xa3job\xa1A"), &m); err != nil || m.Job != "A" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestDecodeRefusesWhatWouldExhaustTheLibrary(t *testing.T) {
	for want, data := range map[string][]byte{
		"unexpected EOF": []byte("\x81\xa4jobs\xdd\xff\xff\xff\xff"),
		"nest too deep":  append(bytes.Repeat([]byte{0x91}, 100), 0),
		"follow":         {0x80, 0},
		"unsupported":    {0xc1},
	} {
		if err := protocol.Decode(data, new(protocol.Submit)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", data, err, want)
		}
	}
}

func TestEnvelopeRoundTrip(t *testing.T) {
	want := &protocol.Start{Runs: []protocol.Run{{
		Job: "w!1", Attempt: 2, Nodes: protocol.NodeSet{{0, 3}, {70000, 70000}},
		Work: protocol.Work{Flop: 0.1, Walltime: 1000 * protocol.Day, Speedup: &protocol.Speedup{Serial: 0.5}},
	}}}
	sent := protocol.Envelope{Time: 1 << 40, Step: 3, From: "a", Seq: 9, To: "b", Kind: want.Kind(), Spawn: true, Message: want}
	var received protocol.Envelope
	if err := sent.Seal(); err != nil {
		t.Fatal(err)
	}
	data, err := protocol.Encode(&sent)
	if err != nil || protocol.Decode(data, &received) != nil {
		t.Fatal("the envelope does not survive")
	}
	if _, err := protocol.Open[protocol.Kill](&received); err == nil {
		t.Error("it opens as another kind")
	}
	if _, err := protocol.Open[protocol.Start](&received); err != nil || !reflect.DeepEqual(received, sent) {
		t.Errorf("got %+v, %v", received, err)
	}
}
