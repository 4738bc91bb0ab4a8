package worker_test

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

func TestJobsThatShareAnInputFetchItOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	atlas := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(atlas)
	l.write("atlas", string(atlas))
	var items string
	for i := range 12 {
		l.write("item"+strconv.Itoa(i), strconv.Itoa(i))
		items += "item" + strconv.Itoa(i) + "\n"
	}
	l.write("items", items)
	w := l.worker("--slots", "6", "--log-level", "info")
	l.run("submit", "--wait", "--each", "items", "--name", "study", "--input", "atlas", "--input", "{}", "--",
		"sh", "-c", `cmp atlas "$T/atlas" && echo spoilt >atlas`)

	var fetched int
	stagings := regexp.MustCompile(`fetched\W+(\d+)`).FindAllStringSubmatch(l.read(w.log), -1)
	for _, staging := range stagings {
		n, _ := strconv.Atoi(staging[1])
		fetched += n
	}
	if len(stagings) != 12 || fetched/len(atlas) != 1 {
		t.Errorf("%d jobs fetched %d bytes", len(stagings), fetched)
	}
}

// hog is a line of shell that keeps this many megabytes in a child, until it is killed.
func hog(megabytes int) string {
	return "(head -c " + strconv.Itoa(megabytes) + "000000 /dev/zero; sleep 1000) | tail"
}

func (l *lab) expectOverMemory(id string) {
	l.Helper()
	j := l.await(id)
	if j.State != protocol.Failed || !strings.Contains(j.Reason, "more than its memory limit of 60 MB") || j.PeakMemory < 60e6 {
		l.Errorf("job %s is %+v", id, j)
	}
}

func TestAJobOverItsMemoryFailsAlone(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.worker("--memory", "1GB")
	// The neighbour's three processes share its 30 MB, which count once.
	neighbour := l.run("submit", "--memory", "85MB", "--", "sh", "-c",
		`x=$(head -c 30000000 /dev/zero | tr '\0' x); hold() { until [ -e "$T/go" ]; do sleep 0.1; done; }; hold & hold & hold & touch "$T/ready"; wait`)
	l.awaitFile("ready")
	// No process is over the limit by itself, and one has left the session.
	l.expectOverMemory(l.run("submit", "--memory", "60MB", "--", "sh", "-c", "setsid sh -c '"+hog(40)+"' & "+hog(40)))
	l.write("go", "")
	if j := l.await(neighbour); j.State != protocol.Succeeded || j.PeakMemory < 30e6 || j.CPUSeconds <= 0 {
		t.Errorf("the neighbour is %+v", j)
	}
}

func TestAJobIsToldItsCoresAndGPUs(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.prefix = []string{"env", "CUDA_VISIBLE_DEVICES=3,GPU-ab,7"}
	l.worker("--slots", "4", "--gpus", "2", "--feature", "fsl")
	for flags, want := range map[string]string{
		"--cores 3 --gpus 2 --feature fsl":  "3 3 [3,GPU-ab]",
		"--cores 2 --env OMP_NUM_THREADS=1": "2 1 []",
		"--cores 1":                         "1 1 []",
	} {
		args := append(strings.Fields("submit --wait "+flags), "--", "sh", "-c", `echo "$GRIDSTAGE_CORES $OMP_NUM_THREADS [${CUDA_VISIBLE_DEVICES-unset}]"`)
		if got := l.run("logs", l.run(args...)); got != want {
			t.Errorf("%s gives %q, want %q", flags, got, want)
		}
	}
}

func TestAJobThatAsksForNothingKeepsTheMachinesThreadsAndGPUs(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.prefix = []string{"env", "CUDA_VISIBLE_DEVICES=0"}
	l.worker()
	id := l.run("submit", "--wait", "--", "sh", "-c", `echo "${OMP_NUM_THREADS-unset} ${CUDA_VISIBLE_DEVICES-unset}"`)
	if got := l.run("logs", id); got != "unset unset" {
		t.Errorf("its variables are %q", got)
	}
}

func TestABadOfferIsRefused(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.prefix = []string{"env", "CUDA_VISIBLE_DEVICES=0"}
	for _, flag := range []string{"--memory=64", "--gpus=-1", "--gpus=2", "--feature=a,b", "--cache=-1GB", "--containers=lxc"} {
		out, err := l.command("worker", "--join", "@lab.token", "--lifetime", "1s", flag).CombinedOutput()
		if name, _, _ := strings.Cut(flag, "="); err == nil || !strings.Contains(string(out), name) {
			t.Errorf("%s gives %v: %s", flag, err, out)
		}
	}
}
