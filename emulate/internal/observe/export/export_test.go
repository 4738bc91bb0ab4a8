package export_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/export"
	"github.com/gridstage/gridstage/protocol"
)

const messages = 201 // in the trace of format 1

func format1(t *testing.T, to protocol.Time) trace.Messages {
	return (&trace.Series{Paths: []string{"../../kernel/trace/testdata/format1.gst"}}).Between(t.Context(), 0, to)
}

func exported(t *testing.T, format string, to protocol.Time) []byte {
	var out bytes.Buffer
	if err := export.Write(&out, format, format1(t, to), nil); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestPerfettoHasATrackPerActorAndAnArrowPerMessage(t *testing.T) {
	type event struct {
		Ph, Name     string
		Pid, Tid, ID int
		Ts, Dur      int64
		Flow         int  `json:"bind_id"`
		Out          bool `json:"flow_out"`
		Args         map[string]any
	}
	var file struct{ TraceEvents []event }
	if err := json.Unmarshal(exported(t, "perfetto", protocol.Never), &file); err != nil {
		t.Fatal(err)
	}
	tracks, busy, open := map[int]any{}, map[int]int64{}, map[int]event{}
	arrows, wide := 0, int64(0)
	for _, e := range file.TraceEvents {
		switch {
		case e.Name == "thread_name":
			tracks[e.Tid] = e.Args["name"]
		case e.Ph == "X" && (tracks[e.Tid] == nil || e.Ts < busy[e.Tid]):
			t.Fatalf("%+v has no named track, or overlaps the slice before", e)
		case e.Out, e.Ph == "b":
			open[e.Flow+e.ID] = e
		case e.Ph == "X":
			if from := open[e.Flow]; from.Ts < e.Ts && tracks[from.Tid] == e.Args["from"] {
				arrows++
			}
		case e.Ph == "e" && open[e.ID].Args["job"] == "jobs!wide":
			wide += e.Ts - open[e.ID].Ts
		}
		busy[e.Tid] = e.Ts + e.Dur
	}
	if arrows != messages || wide != int64(10*protocol.Second+50*protocol.Second) {
		t.Errorf("%d arrows, and the two runs of job wide take %d microseconds", arrows, wide)
	}
}

func TestJSONLines(t *testing.T) {
	n := 0
	for line := range bytes.Lines(exported(t, "jsonl", protocol.Never)) {
		var m struct{ Kind string }
		if n++; json.Unmarshal(line, &m) != nil || m.Kind == "" {
			t.Fatalf("line %d is %s", n, line)
		}
	}
	if n != messages {
		t.Errorf("%d lines", n)
	}
}

func TestSWF(t *testing.T) {
	for to, rows := range map[protocol.Time][]string{
		protocol.Never: {
			"; MaxProcs: 6", `; Partition: 2 "b"`,
			`7 100 0 100 3 -1 -1 3 120 -1 1 -1 -1 -1 -1 1 -1 -1
8 101 139 50 4 -1 -1 4 -1 -1 1 -1 -1 -1 -1 1 -1 -1
9 102 0 20 1 -1 -1 1 -1 -1 1 -1 -1 -1 -1 1 -1 -1
10 103 0 10 1 -1 -1 1 -1 -1 1 -1 -1 -1 -1 2 -1 -1
11 104 -1 -1 -1 -1 -1 4 -1 -1 5 -1 -1 -1 -1 -1 -1 -1`,
			"16 510 5 10 4 -1 -1 4 -1 -1 1 -1 -1 -1 -1 1 -1 -1",
		},
		// Job 8 has not ended by then, and does not hold back the next.
		protocol.Time(130 * protocol.Second): {"8 101 -1 -1 -1 -1 -1 4 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1\n9 102 0 20 1 -1 -1 1 -1 -1 1 -1 -1 -1 -1 1 -1 -1"},
	} {
		log := string(exported(t, "swf", to))
		for _, row := range rows {
			if !strings.Contains(log, "\n"+row+"\n") {
				t.Errorf("up to %v, %q is not in\n%s", to, row, log)
			}
		}
	}
}

func TestAnExportThatFailsIsStillWellFormed(t *testing.T) {
	damaged := errors.New("damaged")
	var out bytes.Buffer
	err := export.Write(&out, "perfetto", func(yield func(*protocol.Envelope, error) bool) {
		format1(t, 0)(yield)
		yield(nil, damaged)
	}, nil)
	if !errors.Is(err, damaged) || !json.Valid(out.Bytes()) {
		t.Errorf("got %v and\n%s", err, &out)
	}
}
