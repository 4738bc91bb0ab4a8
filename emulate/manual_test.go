package emulate_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func readText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// manualPages returns the paths of the README and of the pages in docs.
func manualPages() []string {
	pages, _ := filepath.Glob(filepath.Join(gridtest.Root(), "docs", "*.md")) // the pattern is sound
	return append(pages, filepath.Join(gridtest.Root(), "README.md"))
}

// shellBlocks returns a page's blocks of commands.
func shellBlocks(t *testing.T, page string) []string {
	var blocks []string
	text := readText(t, filepath.Join(gridtest.Root(), page))
	for _, m := range regexp.MustCompile("(?ms)^```sh\n(.*?)^```$").FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, m[1])
	}
	return blocks
}

// follow runs commands in a new folder, and returns that folder and what they have
// printed. What they start in the background must end too.
func follow(t *testing.T, commands string) (dir, printed string) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// After a failure, "kill 0" ends the shell's own process group.
	cmd := exec.CommandContext(ctx, "sh", "-exc", "trap 'kill 0' EXIT\n"+commands+"wait\ntrap - EXIT")
	cmd.Dir = t.TempDir()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return cmd.Dir, string(out)
}

func TestTheCommandsOfTheReadme(t *testing.T) {
	t.Parallel()
	blocks := slices.DeleteFunc(shellBlocks(t, "README.md"), func(block string) bool { return strings.HasPrefix(block, "go ") })
	dir, printed := follow(t, strings.Join(blocks, ""))

	const week = 7 * 24 * 3600
	out := gridtest.Read(t, filepath.Join(dir, "first"))
	if s := out.Summary; s.Sites != 40 || s.Jobs < 2000 || s.Makespan < week || out.Runtime.Processes <= 80 {
		t.Errorf("the first run gave %+v and %+v", s, out.Runtime)
	}
	for _, want := range []string{"It waited because", "\ncomparison.html\n", "\nhello\n"} {
		if !strings.Contains(printed, want) {
			t.Errorf("the commands did not print %q:\n%s", want, printed)
		}
	}
}

// The pages that are not listed open with commands that need a cluster, Docker, a
// running grid, or files of the reader's own.
func TestTheCommandsThatPagesOpenWith(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"debugging", "emulating", "formats", "hosts", "live", "outputs", "replay", "reports", "scenarios", "slurm-model", "slurm-stand-in",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			follow(t, shellBlocks(t, "docs/"+name+".md")[0])
		})
	}
}

func TestTheCommandsOfThePageOnJobs(t *testing.T) {
	t.Parallel()
	const start = `gridstage up standing --dir grid --processes 1 &
export GRIDSTAGE_GRID=grid
gridstage token --site lab > lab.token
gridstage worker --join @lab.token &
`
	dir, _ := follow(t, start+strings.Join(shellBlocks(t, "docs/jobs.md"), "")+"gridstage down && kill $!\n")
	if got := strings.Fields(readText(t, filepath.Join(dir, "all.txt"))); !slices.Equal(got, []string{"5", "ann.sorted", "9", "bob.sorted"}) {
		t.Errorf("the pipeline gave %q", got)
	}
}

// anchors returns what a link to a page can have after its "#".
func anchors(text string) []string {
	var names []string
	prose := regexp.MustCompile("(?ms)^```.*?^```$").ReplaceAllString(text, "")
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestTheLinksOfTheManual(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^\s):#]*)(?:#([^)]*))?\)`)
	for _, page := range manualPages() {
		for _, m := range link.FindAllStringSubmatch(readText(t, page), -1) {
			target, anchor := page, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			_, err := os.Stat(target)
			if err != nil || anchor != "" && !slices.Contains(anchors(readText(t, target)), anchor) {
				t.Errorf("%s links to %s#%s, which does not exist", filepath.Base(page), m[1], anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := readText(t, filepath.Join(gridtest.Root(), "README.md"))
	for _, page := range manualPages() {
		name := filepath.Base(page)
		if name != "README.md" && !strings.Contains(readme, "](docs/"+name+")") {
			t.Errorf("the README has no link to docs/%s", name)
		}
	}
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	text := readText(t, filepath.Join(gridtest.Root(), "docs", "architecture.md"))
	_, diagram, _ := strings.Cut(text, "```text\n")
	diagram, _, _ = strings.Cut(diagram, "```")
	named := regexp.MustCompile(`\w+`).FindAllString(diagram, -1)
	files, _ := filepath.Glob("internal/*/*/*.go") // the pattern is sound
	for _, file := range files {
		folders := strings.Split(file, "/")
		layer, name := folders[1], folders[2]
		if layer != "cli" && layer != "testkit" && !slices.Contains(named, name) {
			t.Fatalf("the layers in docs/architecture.md lack %s/%s", layer, name)
		}
	}
}
