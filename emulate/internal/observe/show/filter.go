package show

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// Filter selects messages. An empty field selects all. It must see the messages
// in their order, and is not for concurrent use.
type Filter struct {
	// Job is an id, with or without its workload. It selects the messages that
	// name the job, and all those of an actor that was spawned for it alone.
	Job string
	// Actor selects what an actor or its children send or get. So "batch" stands
	// for all batch systems.
	Actor string
	// Kind is one kind, or several with commas between.
	Kind string

	named   []protocol.JobID
	serving map[protocol.Address]bool
}

// Named returns the jobs for which Job has stood so far. They are several if
// several workloads have that id.
func (f *Filter) Named() []protocol.JobID { return f.named }

// Match reports whether a sealed message is selected.
func (f *Filter) Match(e *protocol.Envelope) bool {
	return (f.Job == "" || f.matchJob(e)) &&
		(f.Actor == "" || within(e.From, f.Actor) || within(e.To, f.Actor)) &&
		(f.Kind == "" || f.matchKind(e.Kind))
}

func within(a protocol.Address, parent string) bool {
	rest, ok := strings.CutPrefix(string(a), parent)
	return ok && (rest == "" || rest[0] == '/')
}

func (f *Filter) matchKind(kind string) bool {
	for k := range strings.SplitSeq(f.Kind, ",") {
		if k == kind {
			return true
		}
	}
	return false
}

func (f *Filter) matchJob(e *protocol.Envelope) bool {
	named := f.namedIn(e)
	if e.Spawn {
		// An address may be used again, for another job.
		delete(f.serving, e.To)
		if named && !e.From.Outside() && !namesOthers(decode(e), f.Job) {
			if f.serving == nil {
				f.serving = map[protocol.Address]bool{}
			}
			f.serving[e.To] = true
		}
	}
	return named || f.serving[e.From] || f.serving[e.To]
}

// namedIn decodes only a message that has the job's name among its bytes.
func (f *Filter) namedIn(e *protocol.Envelope) (named bool) {
	needle := f.Job
	if !strings.Contains(needle, "!") {
		needle = "!" + needle
	}
	if !bytes.Contains(e.Body, []byte(needle)) {
		return false
	}
	anyString(decode(e), func(s string) bool {
		if isJob(s, f.Job) {
			id := protocol.JobID(s)
			named = true
			if !slices.Contains(f.named, id) {
				f.named = append(f.named, id)
			}
		}
		return false
	})
	return named
}

// isID tells a job's id from a sentence that has one in it.
func isID(s string) bool {
	workload, _, found := strings.Cut(s, "!")
	return found && !strings.Contains(workload, " ")
}

func isJob(s, name string) bool {
	_, own := protocol.JobID(s).Split()
	return isID(s) && (s == name || own == name)
}

func names(value any, job string) bool {
	return anyString(value, func(s string) bool { return isJob(s, job) })
}

func namesOthers(value any, job string) bool {
	return anyString(value, func(s string) bool { return isID(s) && !isJob(s, job) })
}

// Reasons returns the fields named why that a sealed message has for a job: those
// of the objects that name it, at any depth.
func Reasons(e *protocol.Envelope, job string) []string { return appendReasons(nil, decode(e), job) }

func appendReasons(reasons []string, value any, job string) []string {
	if !names(value, job) {
		return reasons
	}
	switch v := value.(type) {
	case object:
		for _, f := range v {
			if why, ok := f.value.(string); ok && f.name == "why" {
				reasons = append(reasons, why)
			}
			reasons = appendReasons(reasons, f.value, job)
		}
	case list:
		for _, item := range v {
			reasons = appendReasons(reasons, item, job)
		}
	}
	return reasons
}
