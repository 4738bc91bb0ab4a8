package export

import (
	"bufio"
	"encoding/json"

	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// perfetto writes the JSON of the Trace Event Format. Each actor is a thread. A
// message is a slice on its sender's track, an arrow, and a slice on its
// receiver's. Each site is a process, in which the jobs' spans are slices.
type perfetto struct {
	out     *bufio.Writer
	printer show.Printer
	jobs    *jobstate.Tracker
	actors  map[protocol.Address]int
	sites   map[string]int
	events  int
	// cursor is the end of the last slice. Messages take no virtual time, so each
	// of an instant is drawn two microseconds after the one before.
	cursor protocol.Time
}

// actorsPID is the process that holds the actors. The sites follow.
const actorsPID = 1

type event struct {
	Phase    string        `json:"ph"`
	Name     string        `json:"name"`
	Category string        `json:"cat,omitempty"`
	PID      int           `json:"pid"`
	TID      int           `json:"tid,omitempty"`
	Time     protocol.Time `json:"ts"`
	Duration int           `json:"dur,omitempty"`
	// ID pairs the two ends of a job's span, and Flow those of an arrow.
	ID      int            `json:"id,omitempty"`
	Flow    int            `json:"bind_id,omitempty"`
	FlowOut bool           `json:"flow_out,omitempty"`
	FlowIn  bool           `json:"flow_in,omitempty"`
	Args    map[string]any `json:"args,omitempty"`
}

func newPerfetto(out *bufio.Writer, registry show.Registry) encoder {
	p := &perfetto{out: out, printer: show.Printer{Registry: registry}, actors: map[protocol.Address]int{}, sites: map[string]int{}}
	p.jobs = jobstate.New(jobstate.Config{OnEvent: p.onEvent})
	_, _ = out.WriteString(`{"traceEvents":[`)
	p.emit(event{Phase: "M", Name: "process_name", PID: actorsPID, Args: map[string]any{"name": "actors"}})
	return p
}

func (p *perfetto) add(e *protocol.Envelope) error {
	from, to, at := p.actor(e.From), p.actor(e.To), max(e.Time, p.cursor)
	p.cursor = at.Add(2)
	flow := p.events
	p.emit(event{Phase: "X", Name: "send " + e.Kind, Category: "sent", PID: actorsPID, TID: from, Time: at, Duration: 1, Flow: flow, FlowOut: true})
	p.emit(event{
		Phase: "X", Name: e.Kind, Category: "received", PID: actorsPID, TID: to, Time: at.Add(1), Duration: 1, Flow: flow, FlowIn: true,
		Args: map[string]any{"time": e.Time.String(), "step": e.Step, "from": e.From, "body": p.printer.Body(e)},
	})
	return p.jobs.Apply(e)
}

// onEvent draws the spans of a job that has ended, even if the part of the trace
// that is exported lacks its submission.
func (p *perfetto) onEvent(e *jobstate.Event) error {
	if e.Kind != jobstate.Ended && e.Kind != jobstate.Unmatched {
		return nil
	}
	for _, span := range e.Outcome.Spans {
		end := event{Phase: "e", Name: "job", Category: "job", PID: p.site(span.Site), Time: span.End}
		end.ID = p.events // after site, which may have added one
		begin := end
		begin.Phase, begin.Time = "b", span.Start
		begin.Args = map[string]any{"job": e.Outcome.Job, "nodes": span.Nodes.String(), "state": e.Outcome.State}
		p.emit(begin)
		p.emit(end)
	}
	return nil
}

func (p *perfetto) actor(a protocol.Address) int {
	if p.actors[a] == 0 {
		// Perfetto takes a thread with the number of a process for its main thread.
		const firstTID = 1_000_000
		p.actors[a] = firstTID + len(p.actors)
		p.emit(event{Phase: "M", Name: "thread_name", PID: actorsPID, TID: p.actors[a], Args: map[string]any{"name": a}})
	}
	return p.actors[a]
}

func (p *perfetto) site(name string) int {
	if p.sites[name] == 0 {
		p.sites[name] = actorsPID + 1 + len(p.sites)
		p.emit(event{Phase: "M", Name: "process_name", PID: p.sites[name], Args: map[string]any{"name": "jobs on " + name}})
	}
	return p.sites[name]
}

func (p *perfetto) emit(e event) {
	separator := ",\n"
	p.events++
	if p.events == 1 {
		separator = "\n"
	}
	text, _ := json.Marshal(e) // it holds only strings and integers
	_, _ = p.out.WriteString(separator)
	_, _ = p.out.Write(text)
}

func (p *perfetto) end() { _, _ = p.out.WriteString("\n]}\n") }
