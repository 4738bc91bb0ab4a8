package session_test

import (
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/protocol"
)

// play returns the times at which the jobs of one session end.
func play(t *testing.T, c session.Config) (ends []protocol.Time) {
	t.Helper()
	c.Observe = func(step []protocol.Envelope) error {
		for _, e := range step {
			if e.Kind == (*protocol.Ended)(nil).Kind() {
				ends = append(ends, e.Time)
			}
		}
		return nil
	}
	s := session.Open(t.Context(), c)
	for next, _ := s.Next(); next != protocol.Never; next, _ = s.Next() {
		if err := s.Instant(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if s.Producing() {
		t.Error("a source has not stopped")
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	return ends
}

func TestSessionsShareAPlan(t *testing.T) {
	s, err := load.Restore("s", []byte(`{
		"platform": {"sites": [{"name": "a", "nodes": 1}]},
		"jobs": [{"id": "A", "runtime": 2, "to": "meta"}, {"id": "B", "submit": 1, "runtime": 3, "to": "meta"}]
	}`), nil, builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	plan := compile.Scenario(s, compile.Options{})
	want := []protocol.Time{protocol.Time(2 * protocol.Second), protocol.Time(5 * protocol.Second)}
	for _, byReference := range []bool{true, true, false} {
		if got := play(t, session.Config{Plan: plan, ByReference: byReference}); !slices.Equal(got, want) {
			t.Errorf("the jobs end at %v, want %v", got, want)
		}
	}
	if got := play(t, session.Config{Plan: plan, NoProducers: true}); got != nil {
		t.Errorf("without producers, jobs end at %v", got)
	}
}

func TestAPageEndsWithinAnInstantOnlyWhereASheetDoes(t *testing.T) {
	scenario, err := load.Restore("s", []byte(`{
		"platform": {"sites": [{"name": "a", "nodes": 9}, {"name": "b", "nodes": 9}, {"name": "c", "nodes": 9}, {"name": "d", "nodes": 9}]},
		"workloads": [{"name": "w", "generate": {"jobs": 4000, "every": 60, "mix": [{"to": "local", "runtime": 1}]}}]
	}`), nil, builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	plan := compile.Scenario(scenario, compile.Options{})
	jobs := plan.Feeds[0].Jobs
	plan.Feeds[0].Jobs = func(yield func(protocol.Job, error) bool) {
		i := 0
		for job, err := range jobs {
			job.Submit = protocol.Time(i) * protocol.Time(protocol.Minute)
			if i == 700 || i == 1024 {
				job.Submit -= protocol.Time(protocol.Minute)
			}
			i++
			if !yield(job, err) {
				return
			}
		}
	}
	var sizes []int
	s := session.Open(t.Context(), session.Config{Plan: plan, ByReference: true, Observe: func(step []protocol.Envelope) error {
		for _, e := range step {
			if page, ok := e.Message.(*protocol.Page); ok {
				sizes = append(sizes, len(page.Jobs))
			}
		}
		return nil
	}})
	defer func() { _ = s.Close() }()
	for begun := false; !begun || s.Producing(); begun = true {
		if err := s.Instant(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if want := []int{1024, 2048, 928}; !slices.Equal(sizes, want) {
		t.Errorf("the pages have %v jobs, want %v", sizes, want)
	}
}
