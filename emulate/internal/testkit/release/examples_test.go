package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

// The release's examples are copied into a user's module, which needs today's.
// One example prints the names of all policies, to which later releases may add.
var newPolicies = strings.NewReplacer("Output: [mct round-robin two-choices]", "Output: [least-loaded mct random round-robin two-choices]")

func TestTheExamplesOfAReleaseBuild(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release.Release) {
		sh, source := release.NewShell(t), r.Source(t)
		for _, pattern := range []string{"examples/*/*.go", "actors/*/example*_test.go"} {
			paths, err := filepath.Glob(filepath.Join(source, pattern))
			if err != nil || len(paths) == 0 {
				t.Fatalf("the release has no %s: %v", pattern, err)
			}
			for _, path := range paths {
				text, err := os.ReadFile(path)
				must(t, err)
				sh.Write(filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)), newPolicies.Replace(string(text)))
			}
		}
		sh.Write("go.mod", "module example.com/user\n\ngo 1.26.0\n")
		goCommand := func(args ...string) {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), "go", args...)
			cmd.Dir = sh.Dir
			if said, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("go %v: %v\n%s", args, err, said)
			}
		}
		goCommand("work", "init", ".", gridtest.Root())
		goCommand("build", "-buildvcs=false", "-ldflags=-s -w", "-o", "bin/", "./...")
		goCommand("test", "-vet=off", "./...")

		scenario := filepath.Join(source, "examples/resize/scenario.yaml")
		sh.Run(release.Program(sh.Path("bin/resize")), "run", scenario, "--no-report", "--out", "out")
		text, err := os.ReadFile(scenario)
		must(t, err)
		gridtest.Read(t, sh.Path("out")).Expect(t, string(text))
	})
}
