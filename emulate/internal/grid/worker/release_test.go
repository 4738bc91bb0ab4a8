package worker_test

import (
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

func TestAChangedBatchIsAnErrorBetweenReleases(t *testing.T) {
	t.Parallel()
	old := release.First.Program(t)
	for name, c := range map[string]struct{ grid, client release.Program }{
		"old client": {release.Today, old},
		"old grid":   {old, release.Today},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := release.NewShell(t)
			sh.Write("s.yaml", "platform: {sites: [{name: emulated, nodes: 1}]}")
			sh.Up(c.grid, "s.yaml")
			sh.Run(c.client, "submit", "--name", "study", "--", "echo", "one")
			sh.Run(c.client, "submit", "--name", "study", "--", "echo", "one")
			_, err := sh.Try(c.client, "submit", "--name", "study", "--", "echo", "two")
			if err == nil || !strings.Contains(err.Error(), "another command or other inputs") {
				t.Errorf("got %v", err)
			}
		})
	}
}
