package load_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

func TestAFaultIsNamedWithItsFileAndLine(t *testing.T) {
	const (
		site = "platform: {sites: [{name: alpha, nodes: 4}]}\n"
		job  = site + "jobs:\n- {id: A, submit: 5s, runtime: 1s}\n"
	)
	for text, want := range map[string]string{
		site + "jobs: [{id: A, subtime: 0, runtime: 1}]": `2: unknown key "subtime"`,
		site + "nb_res: 4":                                  `2: unknown key "nb_res"`,
		site + "policy: easy":                               `2: unknown key "policy"; did you mean batch.policy or meta.policy?`,
		site + "batch:\n  policy: easy\n  jobs: []":         `4: unknown key "jobs"; write it beside batch, not inside`,
		site + "events: [{at: 1, fail: {site: a, for: 1}}]": `2: unknown key "for"; write it beside fail, not inside`,
		site + "bach: {}":                                   `2: unknown key "bach"; did you mean "batch"?`,
		site + "version: 2\nnew: 1":                         `2: this release reads scenarios of version 1, not "2"`,
		site + "meta: {policy: best}":                       `2: unknown metascheduler policy "best"`,
		site + "batch:\n  frontend_nodes: 4":                `3: frontend_nodes is 4; site "alpha" has 4 nodes`,
		site + "pick: 2":                                    `2: pick is 2; the platform has 1 sites`,
		job + "- {id: A, runtime: 1s}":                      `4: job id "A" is already used on line 3`,
		job + "- {runtime: 1s}":                             `4: a job needs an id`,
		job + "- id: B\n  runtime: 1s\n  nodes: 0":          `6: the job asks for 0 nodes`,
		job + "- {id: B, runtime: 1 fortnight}":             `4: runtime: "1 fortnight" is not a duration`,
		job + "- {id: B, flop: 5GB}":                        `4: flop: "5GB" is not an amount of work`,
		job + "- {id: B}":                                   `4: the job needs a runtime`,
		job + "- {id: B, runtime: 1, flop: 1}":              `4: the job has both runtime and flop`,
		job + "- {id: B, runtime: 1, walltime: 0}":          `4: a walltime of 0`,
		job + "- {id: B, flop: 1, speedup: {amdahl: 2}}":    `4: amdahl is the serial fraction`,
		job + "- {id: B, flop: 1e300}":                      `4: even on the fastest site the job would take more than 1000 years`,
		job + "workloads: [{generate: {jobs: 1, mix: [{runtime: 1000d, spread: 1000}]}}]":         `4: with this spread the longest jobs`,
		job + "workloads: [{load: 0.001, generate: {jobs: 2, every: 200d, mix: [{runtime: 1}]}}]": `4: at a load of 0.001 the jobs would arrive over more`,
		job + "workloads: [{unit: cpu, generate: {jobs: 1, mix: [{runtime: 1}]}}]":                `4: unit says how to read a file`,
		job + "events: [{at: 1s, cancel: jobs!A}]":                                                `4: job "jobs!A" is cancelled at 1s, before`,
		job + "- {id: B, runtime: 1, to: alfa}":                                                   `4: unknown site "alfa"; did you mean "alpha"?`,
		job + "events: [{at: 9s, cancel: B}]":                                                     `4: there is no job "B" to cancel`,
		job + "events: [{at: 1s, cancel: A}]":                                                     `4: job "A" is cancelled at 1s, before it is submitted at 5s`,
		job + "events: [{at: 1s, fail: {site: beta}}]":                                            `4: unknown site "beta"`,
		job + "events: [{at: 1s, fail: {site: alpha, nodes: 3-4}}]":                               `4: site "alpha" has no node 4`,
		job + "workloads: [{generate: {jobs: 1, mix: [{id: A}]}}]":                                `4: a generated job gets its id`,
		job + "workloads: [{generate: {jobs: 1e12, mix: [{runtime: 0}]}}]":                        `4: about 1000000000000 of these jobs would be queued at once`,
		job + "workloads: [{generate: {jobs: 1e9, every: 1, mix: [{runtime: 8}]}}]":               `4: about 500000000 of these jobs`,
		job + "workloads: [{load: 8, generate: {jobs: 1e9, every: 8, mix: [{runtime: 8}]}}]":      `4: about 500000000 of these jobs`,
		job + "batch: {depth: -1}":                                                                `4: depth is how many`,
		job + "actors: [{name: alpha, kind: source}]":                                             `4: the name "alpha" is taken`,
		"platform:\n  sites:\n  - {name: meta, nodes: 1}":                                         `3: a site cannot be named "meta"`,
		"platform:\n  sites:\n  - {name: a, nodes: 1, batch: {x: 1}}":                             `3: unknown key "x"`,
	} {
		path := filepath.Join(t.TempDir(), "s.yaml")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := load.Scenario(load.Request{Scenario: path}, builtin.Registry()); !badinput.Is(err) || !strings.HasPrefix(err.Error(), path+":"+want) {
			t.Errorf("%s\ngives %v\nwant  %s", text, err, want)
		}
	}
}
