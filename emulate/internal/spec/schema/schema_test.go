package schema_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func TestScripts(t *testing.T) { gridtest.Scripts(t, "testdata") }

// validator checks YAML against what the command prints, with a library that
// shares no code with us.
func validator(t *testing.T) func(text []byte) error {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	printed, err := gridtest.Command(t, "schema").Output()
	must(err)
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(printed))
	must(err)
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("scenario.json", parsed))
	schema, err := compiler.Compile("scenario.json")
	must(err)
	return func(text []byte) error {
		var value any
		must(yaml.Unmarshal(text, &value))
		return schema.Validate(value)
	}
}

func TestOurScenariosFit(t *testing.T) {
	validate := validator(t)
	for _, pattern := range []string{"emulate/testdata/cases/*.yaml", "emulate/internal/spec/load/builtin/*.yaml", "examples/*/scenario.yaml"} {
		paths, _ := filepath.Glob(filepath.Join(gridtest.Root(), pattern))
		if paths == nil {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err == nil {
				err = validate(text)
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestMistakesDoNotFit(t *testing.T) {
	validate := validator(t)
	for text, blamed := range map[string]string{
		"sede: 1":                                     "sede",
		"seed: one":                                   "/seed",
		"jobs: {id: A}":                               "/jobs",
		"jobs: [{id: A, nodes: 1.5}]":                 "/jobs/0/nodes",
		"jobs: [{id: A, runtime: [1]}]":               "/jobs/0/runtime",
		"platform: {sites: [{name: a, node: 4}]}":     "'node'",
		"platform: {sites: [{batch: {polcy: easy}}]}": "polcy",
		"classify: {alhpa: 0.9}":                      "alhpa",
	} {
		if err := validate([]byte(text)); err == nil || !strings.Contains(err.Error(), blamed) {
			t.Errorf("%s gives %v, which does not blame %s", text, err, blamed)
		}
	}
}
