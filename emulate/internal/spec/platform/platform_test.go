package platform

import (
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

func TestDefaults(t *testing.T) {
	n, err := yamldoc.Parse("p.yaml", []byte("sites: [{name: a, nodes: 4}, {name: b, nodes: 1, domain: d, uplink: 1Gbps}]\nlinks: [{from: a, to: d}]"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := Decode(n)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := describe(p), "a@a 4 1 125 1250 0s, b@d 1 1 125 125 0s, a-d 1250 0s"; got != want || p.Sites[1].Fingerprint != "d" {
		t.Errorf("got %s with the fingerprint %q; want %s", got, p.Sites[1].Fingerprint, want)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"sites: []":                       "p.yaml:1: a platform needs from 1 to",
		"sites:\n- {nodes: 1}":            "p.yaml:2: the site needs a name",
		"sites: [{name: a/b, nodes: 1}]":  `"a/b" cannot name the site`,
		"version: 2\nracks: []":           `p.yaml:1: this release reads platforms of version 1, not "2"`,
		"version: one":                    "p.yaml:1: version is that of the file's format",
		"sites: [{name: meta, nodes: 1}]": `a site cannot be named "meta"`,
		"sites: [{name: a}]":              `site "a" has 0 nodes`,
		"sites:\n- {name: a, nodes: 1}\n- {name: a, nodes: 1}":    `p.yaml:3: site "a" is already defined on line 2`,
		"sites: [{name: a, nodes: 1}]\nlinks: [{from: a, to: a}]": "p.yaml:2: a link needs two different ends",
	} {
		n, err := yamldoc.Parse("p.yaml", []byte(text))
		mustFail(t, n, err, want)
	}
}

func TestNamer(t *testing.T) {
	names := NewNamer()
	var got []string
	for _, wanted := range []string{"a", "a-2", "a", "_a", "gpu, big+", "local", "", "Zürich", "दिल्ली", strings.Repeat("é", 200)} {
		name := names.Name(wanted)
		if err := CheckName(new(yamldoc.Node), "site", name); err != nil {
			t.Error(err)
		}
		got = append(got, name)
	}
	if want := []string{"a", "a-2", "a-3", "a-4", "gpu-big", "local-2", "site", "Zürich", "दिल्ली", strings.Repeat("é", 90)}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
