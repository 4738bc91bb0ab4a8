package compose_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// write makes files under dir, which the containers' user can read.
func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

// gridstage runs a command on this machine, and returns its standard output.
func gridstage(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, gridtest.Command(t, args...))
}

func TestOurComposeFileIsTheGeneratedOne(t *testing.T) {
	if read(t, gridtest.Root(), "compose.yaml") != gridstage(t, "compose", "--live", "endless") {
		t.Error("compose.yaml is out of date; run: go run ./cmd/gridstage compose --live endless >compose.yaml")
	}
}

func TestEveryActorHasOneContainer(t *testing.T) {
	// Beside the hosts there are the bus, the clock and the worker.
	for containers, hosts := range map[string]int{"domain": 9 + 2, "actor": 86, "1": 1, "7": 7} {
		var file struct {
			Services map[string]struct{ Command []string }
		}
		// The reader takes a key that overrides a merged one for a duplicate.
		if err := yaml.UnmarshalWithOptions([]byte(gridstage(t, "compose", "--live", "endless", "--containers", containers)), &file, yaml.AllowDuplicateMapKey()); err != nil {
			t.Fatal(err)
		}
		var taken, remote []string
		for name, service := range file.Services {
			if name != "bus" && name != "clock" && name != "worker" {
				taken = append(taken, service.Command...)
			}
		}
		for _, arg := range file.Services["clock"].Command {
			if actors, ok := strings.CutPrefix(arg, "--remote="); ok {
				remote = append(remote, strings.Split(actors, ",")...)
			}
		}
		slices.Sort(taken)
		slices.Sort(remote)
		if len(file.Services) != hosts+3 || !slices.Equal(taken, remote) || len(slices.Compact(taken)) != 86 {
			t.Errorf("--containers %s gives %d services, which take %v of %v", containers, len(file.Services), taken, remote)
		}
	}
	for _, containers := range []string{"0", "87", "site"} {
		out, _ := gridtest.Command(t, "compose", "--live", "endless", "--containers", containers).CombinedOutput()
		if !strings.Contains(string(out), "--containers: give domain, actor, or a number from 1 to 86") {
			t.Errorf("--containers %s gives %s", containers, out)
		}
	}
}

func TestAwkwardNamesAndPaths(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a $b: c")
	write(t, dir, map[string]string{
		"s.yaml":     "platform: p.yaml\nworkloads: [{file: logs/w.swf, to: a_b}]\n",
		"p.yaml":     "sites: [{name: a_b, nodes: 1}, {name: A-b, nodes: 1}]\n",
		"logs/w.swf": "1 0 0 10 1 -1 -1 1 10 -1 1 1 1 1 1 1 -1 -1\n",
	})
	cmd := gridtest.Command(t, "compose", "s.yaml", "--containers", "actor", "--set", "seed=2", "--set", "batch={policy: easy}")
	cmd.Dir = dir
	var file struct {
		Services map[string]struct {
			Command []string
			Volumes []any
		}
	}
	if err := yaml.Unmarshal([]byte(output(t, cmd)), &file); err != nil {
		t.Fatal(err)
	}

	for service, actor := range map[string]string{"site-a-b": "site/a_b", "site-a-b-2": "site/A-b", "batch-a-b-2": "batch/A-b"} {
		if got := file.Services[service].Command; !slices.Equal(got, []string{actor}) {
			t.Errorf("the service %s takes %v, want %s", service, got, actor)
		}
	}
	clock := file.Services["clock"]
	if want := []string{"run", "s.yaml", "--set=seed=2", "--set=batch={policy: easy}"}; !slices.Equal(clock.Command[:4], want) {
		t.Errorf("the clock runs %q", clock.Command)
	}
	var mounts []any
	for _, name := range []string{"logs/w.swf", "p.yaml", "s.yaml"} {
		path := strings.ReplaceAll(filepath.Join(dir, name), "$", "$$")
		mounts = append(mounts, map[string]any{"type": "bind", "source": path, "target": path, "read_only": true})
	}
	if !reflect.DeepEqual(clock.Volumes[2:], mounts) {
		t.Errorf("the clock mounts %v, want %v", clock.Volumes[2:], mounts)
	}
}
