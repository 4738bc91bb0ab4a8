package compose_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

// gridstage runs a command on this machine, and returns its standard output.
func gridstage(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, gridtest.Command(t, args...))
}

func TestOurComposeFileIsTheGeneratedOne(t *testing.T) {
	if string(must(os.ReadFile(filepath.Join(gridtest.Root(), "compose.yaml")))) != gridstage(t, "compose", "--live", "standing") {
		t.Error("compose.yaml is out of date; run: go run ./cmd/gridstage compose --live standing >compose.yaml")
	}
}

func TestAwkwardNamesAndPaths(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a $b: c")
	check(os.MkdirAll(filepath.Join(dir, "logs"), 0o777))
	for name, text := range map[string]string{
		"s.yaml":     "platform: p.yaml\nworkloads: [{file: logs/w.swf, to: a_b}]\n",
		"p.yaml":     "sites: [{name: a_b, nodes: 1}, {name: A-b, nodes: 1}]\n",
		"logs/w.swf": "1 0 0 10 1 -1 -1 1 10 -1 1 1 1 1 1 1 -1 -1\n",
	} {
		check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	cmd := gridtest.Command(t, "compose", "s.yaml", "--set", "seed=2", "--set", "batch={policy: easy}")
	cmd.Dir = dir
	var file struct {
		Services map[string]struct {
			Command []string
			Volumes []any
		}
	}
	check(yaml.Unmarshal([]byte(output(t, cmd)), &file))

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
