package worker_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// makeImage imports a few of this machine's programs, with their libraries.
func makeImage(t *testing.T) string {
	if testing.Short() {
		t.Skip("containers are slow")
	}
	gridtest.Need(t, "a Docker engine", "docker", "version")
	gridtest.Need(t, "programs that run in a container", "ldd", "/bin/sh")
	image := "gridstage-test-" + strings.ToLower(rand.Text()[:8])
	system(t, "sh", "-ec", `programs="/bin/sh /bin/cat /bin/sleep /usr/bin/head /usr/bin/tail"
		tar -ch $programs $(ldd $programs | grep -o '/[^ ]*\.so[^ ]*' | sort -u) | docker import --change 'ENTRYPOINT ["/missing"]' - "$0"`, image)
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", image).Run() })
	return image
}

func TestAJobRunsInItsImage(t *testing.T) {
	t.Parallel()
	image := makeImage(t)
	containers := func() []string {
		return strings.Fields(system(t, "docker", "ps", "--all", "--quiet", "--filter", "ancestor="+image))
	}
	t.Cleanup(func() { _ = exec.Command("docker", append([]string{"rm", "--force"}, containers()...)...).Run() })
	l := newLab(t)
	w := l.worker("--containers", "docker")
	submit := func(flags, script string) string {
		return l.run(append(strings.Fields("submit --image "+image+" "+flags), "--", "sh", "-c", script)...)
	}
	startSleeper := func() string {
		id := submit("--cores 2 --memory 60MB", "echo began; sleep 1000")
		gridtest.Eventually(t, "the container runs", func() bool {
			out, _ := l.command("logs", id).Output()
			return string(out) == "began\n"
		})
		return id
	}

	l.write("in", "data\n")
	id := submit("--input in --output out --env WORD=a=b", `cat in >out; [ -e "$T/in" ] || echo "apart $WORD $GRIDSTAGE_CORES"; exit 3`)
	j := l.await(id)
	_ = l.command("fetch", id).Run() // the job has failed, and its file tells the rest
	if got := l.run("logs", id); j.ExitCode != 3 || got != "apart a=b 1" || l.read("out") != "data\n" {
		t.Errorf("the job is %+v, printed %q and wrote %q", j, got, l.read("out"))
	}
	l.expectOverMemory(submit("--memory 60MB", "head -c 200000000 /dev/zero | tail"))

	registry := httptest.NewServer(http.NotFoundHandler())
	defer registry.Close()
	j = l.await(l.run("submit", "--image", registry.Listener.Addr().String()+"/missing", "--", "sh"))
	if j.State != protocol.Failed || !strings.Contains(j.Reason, "docker pull") {
		t.Errorf("with a missing image the job is %+v", j)
	}

	id = startSleeper()
	if got := system(t, "docker", "inspect", "--format", "{{.HostConfig.Memory}}", containers()[0]); got != "60000000" {
		t.Errorf("the container's limit is %s", got)
	}
	l.run("cancel", id)
	l.await(id)
	gridtest.Eventually(t, "a cancelled job's container is gone", func() bool { return len(containers()) == 0 })

	startSleeper()
	l.must(w.Process.Kill())
	gridtest.Eventually(t, "a dead worker's container is gone", func() bool { return len(containers()) == 0 })
	gridtest.Eventually(t, "the watchdog has finished", func() bool {
		homes, _ := os.ReadDir(filepath.Join(l.dir, "work"))
		return len(homes) == 0
	})
}

// A script stands in for Apptainer, so this shows only what the worker asks of it.
func TestApptainerGetsTheImageAndTheVariables(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.must(os.WriteFile(filepath.Join(l.dir, "apptainer"), []byte("#!/bin/sh\necho \"$APPTAINERENV_WORD ${WORD-only inside} $*\"\n"), 0o777))
	l.prefix = []string{"env", "PATH=" + l.dir + ":" + os.Getenv("PATH")}
	l.worker("--containers", "apptainer")
	l.write("tools.sif", "an image")
	id := l.run("submit", "--wait", "--image", "tools.sif", "--input", "tools.sif", "--env", "WORD=hello", "--", "bet", "in")
	if got := l.run("logs", id); !strings.HasPrefix(got, "hello only inside exec ") || !strings.HasSuffix(got, "/work/tools.sif bet in") {
		t.Errorf("Apptainer got %q", got)
	}
	if got := l.run("jobs", "--json", id); !strings.Contains(got, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("an image")))) {
		t.Errorf("the image's digest is not in %s", got)
	}
}
