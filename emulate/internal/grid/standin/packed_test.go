package standin

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

func TestPackedJobsArriveAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		jobs := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Job {
			n := func() int { return rapid.IntRange(0, 2).Draw(t, "n") } // few values, so that jobs are of a kind
			word := func() string { return []string{"", "a", "b"}[n()] }
			return Job{
				ID: ID(n()), Task: n(), Name: word(), User: word(), Priority: int64(n()), Limit: protocol.Duration(n()),
				Attempt: Attempt{Submit: Date(n()), Eligible: Date(n()), Nodes: n()},
			}
		})).Draw(t, "jobs")
		sent, got := Listing{Jobs: slices.Clone(jobs)}, Listing{}
		sent.Pack()
		data, err := protocol.Encode(&sent)
		if err == nil {
			err = protocol.Decode(data, &got)
		}
		if err == nil {
			err = got.Unpack()
		}
		if err != nil || !slices.Equal(got.Jobs, jobs) {
			t.Fatalf("they arrive as %v, and %v", got.Jobs, err)
		}
	})
}
