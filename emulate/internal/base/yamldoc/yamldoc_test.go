package yamldoc

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

func asJSON(t *testing.T, n *Node) string {
	t.Helper()
	text, err := json.Marshal(n)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustParse(t *testing.T, text string) *Node {
	t.Helper()
	n, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return n
}

func mustFail(t *testing.T, err error, want string) {
	t.Helper()
	if !badinput.Is(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %.200v; want bad input with %q", err, want)
	}
}

var sound = map[string]string{
	"":                                               `null`,
	"# nothing\n":                                    `null`,
	"a: 007\nb: 1e3\nc: no\nd: 1:30:00":              `{"a":"007","b":"1e3","c":"no","d":"1:30:00"}`,
	"a:\nb: ~\nc: 'null'\nd: ''":                     `{"a":null,"b":null,"c":"null","d":""}`,
	"%YAML 1.2\n---\na: [1, {b: 2}]\n---":            `{"a":["1",{"b":"2"}]}`,
	"\ufeffa: 1\r\nb:\r\n  - é\r\n":                  `{"a":"1","b":["é"]}`,
	"a: 1\rb: \xe9\r":                                `{"a":"1","b":"é"}`,
	"\xff\xfea\x00:\x00 \x001\x00":                   `{"a":"1"}`,
	"a: |\n  x\n  y\nb: !!str \"\\t\"":               `{"a":"x\ny\n","b":"\t"}`,
	"? a\n: 1":                                       `{"a":"1"}`,
	`{"a": {"b": [1.50, true]}}`:                     `{"a":{"b":["1.50","true"]}}`,
	"a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}":          `{"a":{"p":"1","q":"2"},"b":{"p":"1","q":"3"}}`,
	"- &x {p: 1}\n- &y {p: 2, q: 2}\n- <<: [*x, *y]": `[{"p":"1"},{"p":"2","q":"2"},{"p":"1","q":"2"}]`,
}

func TestParse(t *testing.T) {
	for text, want := range sound {
		if got := asJSON(t, mustParse(t, text)); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\na: 2":            `f.yaml:2: this is not valid YAML: mapping key "a" already defined`,
		"a: &k b\nb: 1\n*k : 2": `key "b" is given twice`,
		"a:\n\tb: 1":            "f.yaml:2: this is not valid YAML: a tab indents this line",
		"a: 1\nb:\u00a02\nc: 3": "f.yaml:2: this is not valid YAML: it has a non-breaking space",
		"a: 1\n---\nb: 2":       "f.yaml:3: a second YAML document",
		"a: 1\nb: &x [*x]":      `f.yaml:2: no anchor is named "x"`,
		"a: 1\n<<: 3":           "f.yaml:2: << merges only mappings",
		"a: 1\nb: {c: 1\nd: 2":  "not valid YAML",
		"a: \x00":               "not text",
	} {
		_, err := Parse("f.yaml", []byte(text))
		mustFail(t, err, want)
	}
}

// lines joins n lines, each made from its number.
func lines(n int, line func(i int) string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(line(i) + "\n")
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	keys := func(n int) string { return lines(n, func(i int) string { return fmt.Sprintf("k%d: 1", i) }) }
	for _, c := range []struct{ text, want string }{
		{strings.Repeat("#", maxBytes+1), "larger than 16 MiB"},
		{"[" + strings.Repeat("1,", maxMarks) + "]", "marks of punctuation"},
		{strings.Repeat("[", 10_000), "nest more than 64"},
		{strings.Repeat("- ", 10_000) + "1", "nest more than 64"},
		{lines(500, func(i int) string { return strings.Repeat(" ", i) + "a:" }), "f.yaml:65: values nest more than 64"},
		{"- &a0 1\n" + lines(100, func(i int) string { return fmt.Sprintf("- &a%d [*a%d]", i+1, i) }), "nest more than 64"},
		{keys(maxKeys + 1), "f.yaml:1001: a mapping has more than 1000 keys"},
		{"{" + strings.ReplaceAll(keys(maxKeys+1), "\n", ",") + "}", "more than 1000 keys"},
		{"- &a0 1\n" + lines(40, func(i int) string { return fmt.Sprintf("- &a%d [*a%d, *a%[2]d]", i+1, i) }), "aliases expanded"},
		{"- &a " + strings.Repeat("x", 100_000) + "\n" + strings.Repeat("- *a\n", 2000), "aliases expanded"},
	} {
		_, err := Parse("f.yaml", []byte(c.text))
		mustFail(t, err, c.want)
	}
	// The keys of a list's elements are not those of one mapping.
	mustParse(t, keys(maxKeys-1)+"jobs:\n"+strings.Repeat("- id: 1\n  to: a\n", maxKeys+1))
}

type sample struct {
	Place
	Name  string            `yaml:"name"`
	Count int               `yaml:"count"`
	Seed  uint64            `yaml:"seed"`
	Share float64           `msgpack:"share,omitempty"`
	On    *bool             `yaml:"on"`
	Wait  protocol.Duration `yaml:"wait"`
	Speed units.Speed       `yaml:"speed"`
	Nodes protocol.NodeSet  `yaml:"nodes"`
	Parts []sample          `yaml:"parts"`
}

func TestDecode(t *testing.T) {
	for text, want := range map[string]sample{
		"name: 007\ncount: 010":            {Name: "007", Count: 10},
		"count: 1_000\nshare: .5\non: Yes": {Name: "kept", Count: 1000, Share: 0.5, On: new(true)},
		"count: 4.0\nseed: 1e6\nname:":     {Name: "kept", Count: 4, Seed: 1e6},
		"seed: 18446744073709551615":       {Name: "kept", Seed: 1<<64 - 1},
		"{wait: 1:30:00, speed: 2Gf}":      {Name: "kept", Wait: 90 * protocol.Minute, Speed: 2e9},
		"nodes: 0-2 7":                     {Name: "kept", Nodes: protocol.NodeSet{{0, 2}, {7, 7}}},
		"nodes: [0-2, 7]":                  {Name: "kept", Nodes: protocol.NodeSet{{0, 2}, {7, 7}}},
	} {
		got := sample{Name: "kept"}
		err := Decode(mustParse(t, text), &got)
		if got.Place = (Place{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v; want %+v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"name: a\nparts:\n- Cuont: 1": `f.yaml:3: unknown key "Cuont"; did you mean "count"?`,
		"name: a\ncount: 1.5":         `f.yaml:2: count: "1.5" is not a whole number`,
		"seed: -1":                    "whole number of 0 or more",
		"seed: 9007199254740993.0":    "whole number",
		"share: .nan":                 "not a number",
		"on: maybe":                   "neither true nor false",
		"{wait: 1,5}":                 "a comma ends a value",
		"nodes: ''":                   "names no node",
		"nodes: []":                   "names no node",
		"name: [a]":                   "name must be a single value, not a list",
		"parts: a":                    `parts must be a list, not "a"`,
		"parts:\n- name: a\n- ~":      "f.yaml:3: an element of parts is empty",
		"- a":                         "must be a mapping",
	} {
		mustFail(t, Decode(mustParse(t, text), new(sample)), want)
	}
}

func TestPlace(t *testing.T) {
	var s sample
	if err := Decode(mustParse(t, "# title\r\n\r\nparts:\r\n  - name: a\r\n\r\n    count: 0\r\n    wait:\r\n"), &s); err != nil {
		t.Fatal(err)
	}
	if part := s.Parts[0]; !part.Has("count") || part.Has("wait") || part.At("count").Line != 6 || part.At("seed").Line != 4 {
		t.Errorf("count: %v on line %d; wait: %v; the part is on line %d", part.Has("count"), part.At("count").Line, part.Has("wait"), part.At("seed").Line)
	}
}

func TestSettings(t *testing.T) {
	const text = "a: &x {n: 1}\nb: *x\nl: [{name: p}, {id: q}]"
	root := mustParse(t, text)
	apply := func(setting string) (*Node, error) {
		s, err := ParseSetting("--set", setting)
		if err != nil {
			return nil, err
		}
		return root.With(s.Path, s.Value)
	}
	for setting, want := range map[string]string{
		"a.n=2":      `{"a":{"n":"2"},"b":{"n":"1"},"l":[{"name":"p"},{"id":"q"}]}`,
		"l.q.x=[1]":  `{"a":{"n":"1"},"b":{"n":"1"},"l":[{"name":"p"},{"id":"q","x":["1"]}]}`,
		"l.0.c.d=e=": `{"a":{"n":"1"},"b":{"n":"1"},"l":[{"c":{"d":"e="},"name":"p"},{"id":"q"}]}`,
		"l=":         `{"a":{"n":"1"},"b":{"n":"1"},"l":null}`,
	} {
		if n, err := apply(setting); err != nil || asJSON(t, n) != want {
			t.Errorf("%s gives %s, %v; want %s", setting, asJSON(t, n), err, want)
		}
	}
	for setting, want := range map[string]string{"a": "KEY=VALUE", "a.n.m=1": `--set a.n.m=1: "1" has no part "m"`, "l.2.x=1": `no element "2"`, "a=[": "not valid YAML"} {
		_, err := apply(setting)
		mustFail(t, err, want)
	}
	if got, want := asJSON(t, root), asJSON(t, mustParse(t, text)); got != want {
		t.Errorf("the settings changed the document to %s", got)
	}
}

// Any text is bad input, or else a document that a trace can store and restore.
func FuzzParse(f *testing.F) {
	for text := range sound {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		n, err := Parse("f.yaml", text)
		if err == nil {
			var plain any
			if stored := asJSON(t, n); json.Unmarshal([]byte(stored), &plain) != nil || asJSON(t, From("f", plain)) != stored {
				t.Errorf("%s is not restored", stored)
			}
			err = Decode(n, new(sample))
		}
		if err != nil && !badinput.Is(err) {
			t.Errorf("%v is not bad input", err)
		}
	})
}
