package server_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/protocol"
)

const atlasSize = 200_000_000

// firstStage fills its memory for the item 77, and holds the last until the file go is there.
const firstStage = `case {} in
77) head -c 400000000 /dev/zero | tail -n 1 | sleep 170;;
120) while [ -d $T -a ! -e $T/go ]; do sleep 0.05; done;;
esac; echo {} $OMP_NUM_THREADS $(test -e atlas && wc -c < atlas) > first`

func numbers(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintln(&text, n)
	}
	return text.String()
}

var fetchedBytes = regexp.MustCompile(`staged an input.*fetched\D+(\d+)`)

// fetched returns how many bytes of inputs a worker has had from the grid.
func (p *process) fetched() (total int) {
	for _, match := range fetchedBytes.FindAllStringSubmatch(p.log(), -1) {
		bytes, _ := strconv.Atoi(match[1]) // it is digits
		total += bytes
	}
	return total
}

// Every job gets a copy of its inputs, so only twelve of the items have the atlas.
func TestALabsStudyOfTwoStages(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	atlas, err := os.Create(g.path("atlas"))
	must(t, err)
	_, err = io.CopyN(atlas, rand.Reader, atlasSize)
	must(t, err)
	must(t, atlas.Close())
	worker := func(site, name string, flags ...string) *process {
		common := []string{"--host", name, "--work-dir", name, "--slots", "4", "--memory", "1GB", "--cache", "1GB", "--log-level", "info"}
		return g.worker(g.token(token.Worker, site), append(common, flags...)...)
	}
	workers := []*process{worker("broken", "shell-less", "--env", "PATH=/nowhere"), worker("lab", "one"), worker("lab", "two")}
	ann, bob := g.user("ann"), g.user("bob")
	g.write("some", numbers(1, 12))
	g.write("others", numbers(13, 120))
	g.write("all", numbers(1, 120))

	stage := []string{"--name", "first", "--cores", "2", "--memory", "100MB", "--output", "first", "--", "sh", "-c", firstStage}
	g.run(ann(append([]string{"submit", "--each", "some", "--input", "atlas"}, stage...)...)...)
	g.run(ann(append([]string{"submit", "--each", "others"}, stage...)...)...)
	g.run(ann("submit", "--each", "all", "--name", "second", "--input-from", "first", "--output", "out/{}", "--", "sh", "-c", "mkdir out; cp first out/{}")...)
	g.run(bob("submit", "--each", "some", "--name", "first", "--", "sh", "-c", "echo {}")...)
	g.until("the broken worker is set aside", func() bool {
		return slices.ContainsFunc(g.status().Workers, func(w api.WorkerStatus) bool { return w.SetAside && w.Site == "broken" })
	})
	g.run(ann("jobs", "--wait", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12")...)
	g.restart()
	g.write("go", "")
	g.run(bob("jobs", "--wait", "first")...)
	g.try(ann("jobs", "--wait", "first", "second")...)

	var failed []string
	var peak int64
	for _, j := range g.listed("jobs") {
		if j.State != protocol.Succeeded {
			failed = append(failed, fmt.Sprintf("%s:%s/%s %s", j.User, j.Batch, j.Name, j.Reason))
			peak = max(peak, j.PeakMemory)
		} else if j.Site != "lab" || j.CPUSeconds == 0 {
			t.Errorf("a job has succeeded as %+v", j)
		}
	}
	if len(failed) != 2 || !strings.HasPrefix(failed[0], "ann:first/77 it used more than its memory") || !strings.HasPrefix(failed[1], "ann:second/77 it needed job 77") {
		t.Errorf("these have not succeeded: %q", failed)
	}
	if peak < 100e6 {
		t.Errorf("the job over its memory had a peak of %d bytes", peak)
	}
	g.run(ann("fetch", "second/1", "second/120")...)
	if got, want := g.read("out/1")+g.read("out/120"), fmt.Sprintf("1 2 %d\n120 2\n", atlasSize); got != want {
		t.Errorf("the results are %q, want %q", got, want)
	}
	for i, w := range workers {
		if fetched := w.fetched(); fetched < atlasSize || fetched > atlasSize+api.ChunkSize {
			t.Errorf("worker %d has fetched %d bytes, want the atlas once", i, fetched)
		}
	}
}
