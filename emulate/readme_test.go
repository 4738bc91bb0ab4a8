package emulate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func readText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheCommandsOfTheReadme(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	commands := regexp.MustCompile(`(?m)^(?:go run \./cmd/)?(gridstage .*)$`).
		FindAllStringSubmatch(readText(t, filepath.Join(gridtest.Root(), "README.md")), -1)
	for _, command := range commands {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command[1])
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command[1], err, out)
		}
	}
	const week = 7 * 24 * 3600
	out := gridtest.Read(t, filepath.Join(dir, "runs", "grid5000-1"))
	if s := out.Summary; s.Sites != 40 || s.Jobs < 2000 || s.Makespan < week || out.Runtime.Processes <= 80 {
		t.Errorf("the default run gave %+v and %+v", s, out.Runtime)
	}
}

func TestTheLinksOfTheManual(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(gridtest.Root(), "docs", "*.md"))
	link, heading := regexp.MustCompile(`\]\(([^\s):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor := regexp.MustCompile(`[^\w -]`)
	for _, page := range append(pages, filepath.Join(gridtest.Root(), "README.md")) {
		for _, m := range link.FindAllStringSubmatch(readText(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			_, err := os.Stat(target)
			found := err == nil && m[2] == ""
			if err == nil && !found {
				for _, h := range heading.FindAllStringSubmatch(readText(t, target), -1) {
					found = found || m[2] == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
				}
			}
			if !found {
				t.Errorf("%s links to %s#%s, which does not exist", filepath.Base(page), m[1], m[2])
			}
		}
	}
}
