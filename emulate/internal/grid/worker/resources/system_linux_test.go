package resources

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestMemoryIsTheLeastOfMachineAndCgroups(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroup": {map[string]string{}, 8 << 20},
		"the limit of an ancestor": {map[string]string{
			"proc/self/cgroup":    "0::/job/step\n",
			"proc/self/mountinfo": "30 24 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n",
			"cg/job/memory.max":   "4096\n", "cg/job/step/memory.max": "max\n",
		}, 4096},
		"a container of version 1": {map[string]string{
			"proc/self/cgroup":                "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n",
			"proc/self/mountinfo":             "31 24 0:27 /docker/abc /cg/memory ro - cgroup cgroup rw,memory\n",
			"cg/memory/memory.limit_in_bytes": "8192\n",
		}, 8192},
	} {
		c.files["proc/meminfo"] = "MemTotal:   8192 kB\n"
		if got := memoryUnder(tree(t, c.files)); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestGPUsAreTheVisibleOnes(t *testing.T) {
	for visible, want := range map[string][]string{"2, GPU-ab": {"2", "GPU-ab"}, "": nil, "-1": nil, "NoDevFiles": nil} {
		t.Setenv("CUDA_VISIBLE_DEVICES", visible)
		if got := GPUs(); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", visible, got)
		}
	}
}

// Plain files stand for the memory controller, which few machines give to a test.
func TestACgroupGetsItsLimit(t *testing.T) {
	if _, err := divide(tree(t, map[string]string{"cgroup.procs": "1\n" + strconv.Itoa(os.Getpid())})); err == nil {
		t.Error("a cgroup that has another process was divided")
	}
	dir := tree(t, map[string]string{"cgroup.procs": strconv.Itoa(os.Getpid()), "cgroup.controllers": "cpu memory\n"})
	d, err := divide(dir)
	if err != nil {
		t.Fatal(err)
	}
	job, err := d.NewCgroup("job", 5000)
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"cgroup.subtree_control": "+memory", "job/memory.max": "5000", "job/memory.oom.group": "1"} {
		if got := readWords(dir, file); !slices.Equal(got, []string{want}) {
			t.Errorf("%s has %q", file, got)
		}
	}
	for events, want := range map[string]bool{"oom 1\noom_kill 2\n": true, "oom 0\noom_kill 1\n": false} {
		if err := set(dir, "job/memory.events", events); err != nil || job.Usage().OverMemory != want {
			t.Errorf("%q gives %+v, %v", events, job.Usage(), err)
		}
	}
}
