package storefaults

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

// fillAccount lets another stream take every byte that the account has left.
func fillAccount(t *testing.T, js jetstream.JetStream) {
	_, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "other", Subjects: []string{"other"}})
	must(t, err)
	for size := 1 << 19; size > 0; {
		if _, err := js.Publish(t.Context(), "other", make([]byte, size)); err != nil {
			size /= 2
		}
	}
}

func TestAFullAccountStillAnswers(t *testing.T) {
	t.Parallel()
	s := startServer(t, withJetStream+withAccount("jetstream {max_file: 12MB}"))
	js := connect(t, s.url())
	g := newGrid(t, "--bus", s.url())
	g.restart()
	g.worker(1)
	done := g.submitOutput("out", 5*megabyte)
	g.proceed("out")
	g.expect(done, succeeded)
	first, second := g.run("submit", "--nodes", "2", "--", "true"), g.run("submit", "--nodes", "2", "--", "true")

	// What the grid has set aside lets it store a cancellation.
	fillAccount(t, js)
	g.run("cancel", first)
	g.mustSay(g.run("status"), "1 queued")

	// With that gone too, it says what it cannot do.
	fillAccount(t, js)
	for range 2 {
		g.fails([]string{"cancel", second}, "not stored yet", "resource limits exceeded for account", "prune")
		g.mustSay(g.run("status"), "PAUSED", "resource limits exceeded for account")
		g.fails([]string{"submit", "--", "true"}, "takes no jobs")
		g.mustReturn(done, "out")
		g.restart()
		g.expect(first, killed)
	}
	g.mustSay(g.run("prune", "--older-than", "0"), "removed 2 jobs")
	g.run("cancel", second)
	g.run("submit", "--wait", "--", "true")
}

func TestAnOutputLargerThanTheStreamFailsItsJobAlone(t *testing.T) {
	t.Parallel()
	s := startServer(t, withJetStream+withAccount("jetstream {max_file: 40MB, max_bytes_required: true}"))
	g := newGrid(t, "--bus", s.url(), "--bus-max-bytes", "16MB")
	g.restart()
	g.worker(1)
	huge, modest := g.submitOutput("huge", 20*megabyte), g.submitOutput("modest", 8*megabyte)
	g.proceed("huge")
	g.proceed("modest")
	g.mustSay(g.expect(huge, failed).Reason, "maximum bytes exceeded", "--bus-max-bytes")
	g.mustReturn(modest, "modest")

	// The limit is raised, and never lowered at the cost of what is stored.
	g.up.Kill()
	g.fails([]string{"up", "--dir", "grid", "--bus", s.url(), "--bus-max-bytes", "8MB"}, "prune the grid first")
	g.flags = append(g.flags, "--bus-max-bytes", "40MB")
	g.restart()
	g.mustReturn(g.submitOutput("huge", 20*megabyte), "huge")
	g.mustReturn(modest, "modest")
}
