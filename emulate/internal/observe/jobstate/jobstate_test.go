package jobstate_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/protocol"
)

// play shows a Tracker a recorded run, and calls check after each message.
func play(t *testing.T, tracker *jobstate.Tracker, check func()) {
	t.Helper()
	series := trace.Series{Paths: []string{"../../kernel/trace/testdata/format1.gst"}}
	for e, err := range series.Messages(t.Context(), 0) {
		if err == nil {
			err = tracker.Apply(e)
		}
		if err != nil {
			t.Fatal(err)
		}
		check()
	}
}

func envelope(from, to protocol.Address, m protocol.Message) protocol.Envelope {
	return protocol.Envelope{From: from, To: to, Kind: m.Kind(), Message: m}
}

func TestTheEventsOfOneJob(t *testing.T) {
	for id, want := range map[protocol.JobID][]jobstate.Kind{
		"jobs!huge": {jobstate.Submitted, jobstate.Ended},
		"jobs!task": {jobstate.Submitted, jobstate.Sent, jobstate.Started, jobstate.Released, jobstate.Ended},
		"jobs!wide": {
			jobstate.Submitted, jobstate.Waiting, jobstate.Started, jobstate.Released, jobstate.Killed,
			jobstate.Waiting, jobstate.Started, jobstate.Released, jobstate.Ended,
		},
		"jobs!grid": {
			jobstate.Submitted, jobstate.Placed, jobstate.Requeued, jobstate.Waiting,
			jobstate.Placed, jobstate.Granted, jobstate.Started, jobstate.Released, jobstate.Ended,
		},
		"jobs!M": {
			jobstate.Submitted, jobstate.Placed, jobstate.Granted, jobstate.Started, jobstate.Resized, jobstate.Released,
			jobstate.Granted, jobstate.Resized, jobstate.Released, jobstate.Ended,
		},
	} {
		var got []jobstate.Kind
		play(t, jobstate.New(jobstate.Config{
			Progress: true,
			Follow:   func(other protocol.JobID) bool { return other == id },
			OnEvent:  func(e *jobstate.Event) error { got = append(got, e.Kind); return nil },
		}), func() {})
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", id, got, want)
		}
	}
}

func TestReuseChangesNoEvent(t *testing.T) {
	events := func(reuse bool) (told []string, records int) {
		seen := map[*jobstate.Job]bool{}
		play(t, jobstate.New(jobstate.Config{Progress: true, Reuse: reuse, OnEvent: func(e *jobstate.Event) error {
			j := e.Job
			seen[j] = true
			told = append(told, fmt.Sprint(e.Kind, j.ID, j.At, j.Phase, j.EligibleAt, j.Attempt, j.Why, j.Parts, j.Held))
			return nil
		}}), func() {})
		return told, len(seen)
	}
	want, jobs := events(false)
	got, records := events(true)
	if !slices.Equal(got, want) || records >= jobs {
		t.Errorf("%d records serve %d jobs, and the events are\n%q, want\n%q", records, jobs, got, want)
	}
}

func TestCountsAgreeWithTheJobsAndNothingIsLeft(t *testing.T) {
	tracker, mostRunning := jobstate.New(jobstate.Config{Progress: true}), 0
	play(t, tracker, func() {
		running, queued, held := 0, 0, 0
		for job := range tracker.Jobs() {
			held += job.Width()
			if job.Phase == jobstate.Running {
				running++
			}
		}
		for _, n := range tracker.Queued() {
			queued += n
		}
		for _, site := range tracker.Sites() {
			for job := range site.Holders() {
				held -= job.NodesOn(site.Name).Len()
			}
		}
		if running != tracker.Running() || running+queued != tracker.Len() || held != 0 {
			t.Fatalf("%d jobs run and %d are counted; %d are queued of %d; %d nodes are amiss", running, tracker.Running(), queued, tracker.Len(), held)
		}
		mostRunning = max(mostRunning, running)
	})
	if mostRunning < 2 || tracker.Len() > 0 || len(tracker.Queued()) > 0 {
		t.Errorf("at most %d ran; %d jobs and the queues %v are left", mostRunning, tracker.Len(), tracker.Queued())
	}
}

func TestAJobThatOutlivedAnEpochIsRequeuedAndReturned(t *testing.T) {
	job := protocol.Job{ID: "w!1", To: protocol.Meta}
	submit, slot := &protocol.Submit{Jobs: []protocol.Job{job}}, protocol.NodeRange(0, 1)
	var last jobstate.Kind
	tracker := jobstate.New(jobstate.Config{Progress: true, OnEvent: func(e *jobstate.Event) error { last = e.Kind; return nil }})
	for _, step := range []struct {
		message protocol.Envelope
		kind    jobstate.Kind
		phase   jobstate.Phase
		sites   []string
		why     string
	}{
		{envelope(protocol.Workers, "site/a", &protocol.Outlived{Job: job}), jobstate.Outlived, jobstate.Running, []string{"a"}, ""},
		{envelope("site/a", protocol.Record, &protocol.Requeued{Job: job.ID, Why: "x"}), jobstate.Requeued, jobstate.Queued, []string{"a"}, "x"},
		{envelope("site/a", "batch/b", submit), jobstate.Sent, jobstate.Queued, []string{"b"}, ""},
		{
			envelope("batch/b", "site/b", &protocol.Start{Runs: []protocol.Run{{Job: job.ID, Attempt: 2, Nodes: slot}}}),
			jobstate.Started, jobstate.Running, []string{"b"}, "",
		},
		{envelope("batch/b", protocol.Meta, &protocol.Returned{Jobs: submit.Jobs, Why: "y"}), jobstate.Returned, jobstate.Queued, nil, "y"},
	} {
		if err := tracker.Apply(&step.message); err != nil {
			t.Fatal(err)
		}
		got := tracker.Job(job.ID)
		if last != step.kind || got.Phase != step.phase || !slices.Equal(got.Sites(), step.sites) || got.Why != step.why {
			t.Fatalf("after %s the event is %d and the job %+v", step.message.Kind, last, got)
		}
	}
	if busy := tracker.Site("b").Busy(); busy != 0 {
		t.Errorf("site b is left with %d busy nodes", busy)
	}
}

func TestASharedNodeIsBusyOnce(t *testing.T) {
	tracker := jobstate.New(jobstate.Config{Progress: true})
	err := tracker.Observe([]protocol.Envelope{
		envelope("source/w", "batch/a", &protocol.Submit{Jobs: []protocol.Job{{ID: "w!1"}, {ID: "w!2"}}}),
		envelope("batch/a", "site/a", &protocol.Start{Runs: []protocol.Run{
			{Job: "w!1", Nodes: protocol.NodeRange(0, 4)}, {Job: "w!2", Nodes: protocol.NodeSet{{1, 1}, {3, 5}}},
		}}),
	})
	if busy := tracker.Site("a").Busy(); err != nil || busy != 6 {
		t.Errorf("%d nodes are busy: %v", busy, err)
	}
}

func TestOnlyProgressDecodesMoreThanSubmitsAndEnds(t *testing.T) {
	for _, progress := range []bool{false, true} {
		malformed := protocol.Envelope{Kind: (*protocol.Start)(nil).Kind(), Body: []byte{0xc1}}
		if err := jobstate.New(jobstate.Config{Progress: progress}).Apply(&malformed); (err != nil) != progress {
			t.Errorf("with progress %t: %v", progress, err)
		}
	}
}

func TestASecondOutcomeIsUnmatchedAndAnErrorIsReturned(t *testing.T) {
	unmatched := errors.New("unmatched")
	tracker := jobstate.New(jobstate.Config{OnEvent: func(e *jobstate.Event) error {
		if e.Kind == jobstate.Unmatched {
			return unmatched
		}
		return nil
	}})
	submit := envelope("source/w", "batch/a", &protocol.Submit{Jobs: []protocol.Job{{ID: "w!1"}}})
	ended := envelope("batch/a", protocol.Record, &protocol.Ended{Outcomes: []protocol.Outcome{{Job: "w!1"}}})
	if err := tracker.Observe([]protocol.Envelope{submit, ended}); err != nil {
		t.Fatal(err)
	}
	if err := tracker.Apply(&ended); !errors.Is(err, unmatched) {
		t.Errorf("got %v", err)
	}
}
