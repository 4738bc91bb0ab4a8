package show_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// selected returns the messages of the trace of format 1 that a filter selects.
func selected(t *testing.T, f show.Filter) (messages []protocol.Envelope, kinds string) {
	for e, err := range (&trace.Series{Paths: []string{"../../kernel/trace/testdata/format1.gst"}}).Messages(t.Context(), 0) {
		if err != nil {
			t.Fatal(err)
		}
		if f.Match(e) {
			messages, kinds = append(messages, *e), strings.TrimSpace(kinds+" "+e.Kind)
		}
	}
	return messages, kinds
}

func TestFilters(t *testing.T) {
	for _, c := range []struct {
		filter show.Filter
		want   string
	}{
		{show.Filter{Job: "task"}, "page submit submit start done ended"},
		{show.Filter{Job: "jobs!task", Actor: "batch"}, "submit start done ended"},
		{show.Filter{Job: "task", Actor: "site/b", Kind: "done,page"}, "done"},
		// M2 begins as M does, and M's shrink names it only in a sentence.
		{show.Filter{Job: "M", Kind: "runner,started,shrink"}, "runner started shrink"},
		{show.Filter{Job: "M2", Kind: "runner,started,shrink"}, "runner started"},
		// A runner's timers do not name its job.
		{show.Filter{Job: "M2", Kind: "alarm"}, "alarm"},
		{show.Filter{Job: "tas"}, ""},
		{show.Filter{Actor: "bat"}, ""},
	} {
		if _, got := selected(t, c.filter); got != c.want {
			t.Errorf("%+v selects %q, want %q", c.filter, got, c.want)
		}
	}
}

func TestLinesAndJSON(t *testing.T) {
	messages, _ := selected(t, show.Filter{Job: "small", Kind: "page,start"})
	page, start := &messages[0], &messages[1]
	const why = `"it fitted into a gap without delaying the head of the queue"`
	for _, c := range [][2]string{
		{show.Printer{Registry: builtin.Registry()}.Line(start), `      102s #2  batch/a -> site/a  start runs=[{job=jobs!small attempt=1 nodes=3 why=` + why + ` runtime=20s}]`},
		{show.Printer{}.Body(start), `runs=[{job=jobs!small attempt=1 nodes=[[3 3]] why=` + why + ` runtime=20000000}]`},
		{show.Printer{Job: "small"}.Body(page), `jobs=[{id=jobs!small submit=102000000 to=batch/a nodes=1 runtime=20000000} +9 more] cancels=[+1 more] last=true`},
		{string(show.JSON(start)), `{"time":102000000,"step":2,"from":"batch/a","seq":10,"to":"site/a","kind":"start","spawn":false,` +
			`"body":{"runs":[{"job":"jobs!small","attempt":1,"nodes":[[3,3]],"why":` + why + `,"runtime":20000000}]}}`},
	} {
		if c[0] != c[1] {
			t.Errorf("got  %s\nwant %s", c[0], c[1])
		}
	}
	if short, full := (show.Printer{}).Body(page), (show.Printer{Full: true}).Body(page); !strings.Contains(short, "+2 more") || strings.Count(full, "id=") != 10 {
		t.Errorf("short: %s\nfull: %s", short, full)
	}
}

// A bid is of a kind that no registry has.
type bid struct {
	Offers []offer `msgpack:"offers"`
}

type offer struct {
	Job   protocol.JobID `msgpack:"job"`
	Price float64        `msgpack:"price"`
	Why   string         `msgpack:"why"`
}

func (*bid) Kind() string { return "bid" }

func sealedBid(t testing.TB) *protocol.Envelope {
	e := &protocol.Envelope{Kind: "bid", Message: &bid{[]offer{{"w!1", math.Inf(1), "\x1b[2J"}, {"w!2", 3, "it is cheap"}}}}
	if err := e.Seal(); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestAKindThatIsNotRegistered(t *testing.T) {
	e := sealedBid(t)
	if got := (show.Printer{Registry: builtin.Registry(), Job: "1"}).Body(e); got != `offers=[{job=w!1 price=+Inf why="\x1b[2J"} +1 more]` {
		t.Errorf("got %s", got)
	}
	f := show.Filter{Job: "2"}
	if reasons := show.Reasons(e, "w!2"); !f.Match(e) || !slices.Equal(f.Named(), []protocol.JobID{"w!2"}) || !slices.Equal(reasons, []string{"it is cheap"}) {
		t.Errorf("got %q and %q", f.Named(), reasons)
	}
}

func FuzzAnyBodyCanBeShown(f *testing.F) {
	f.Add("bid", sealedBid(f).Body)
	f.Add("start", []byte("\x81\xa4runs\x91\x81\xa5nodes\x92\x91\x01\x92\xc0\xc4\x01\xff"))
	f.Add("\n", []byte("\x82\x01\x02\x90\xcf\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Add("", []byte{0xc1})
	printer := show.Printer{Registry: builtin.Registry(), Job: "1"}
	f.Fuzz(func(t *testing.T, kind string, body []byte) {
		e := &protocol.Envelope{From: protocol.Address(kind), Kind: kind, Body: body}
		if line := printer.Line(e); strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("%q could drive a terminal", line)
		}
		if text := show.JSON(e); !json.Valid(text) {
			t.Errorf("%s is no JSON", text)
		}
	})
}
