package load_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

func TestAFaultIsNamedWithItsFileAndLine(t *testing.T) {
	const (
		site   = "platform: {sites: [{name: alpha, nodes: 4}]}\n"
		groups = "platform:\n  sites:\n  - name: a\n    groups: [{name: big, nodes: 2}]\n"
		job    = site + "jobs:\n- {id: A, submit: 5s, runtime: 1s}\n"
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
		job + "workloads: [{generate: {jobs: 1, mix: [{runtime: 1000d, spread: 1000}]}}]":                                   `4: with this spread the longest jobs`,
		job + "workloads: [{load: 0.001, generate: {jobs: 2, every: 200d, mix: [{runtime: 1}]}}]":                           `4: at a load of 0.001 the jobs would arrive over more`,
		job + "workloads: [{unit: cpu, generate: {jobs: 1, mix: [{runtime: 1}]}}]":                                          `4: unit says how to read a file`,
		job + "events: [{at: 1s, cancel: jobs!A}]":                                                                          `4: job "jobs!A" is cancelled at 1s, before`,
		job + "- {id: B, runtime: 1, to: alfa}":                                                                             `4: unknown site "alfa"; did you mean "alpha"?`,
		job + "events: [{at: 9s, cancel: B}]":                                                                               `4: there is no job "B" to cancel`,
		job + "events: [{at: 9s, cancel: w!2}]\nworkloads: [{name: w, limit: 1, generate: {jobs: 2, mix: [{runtime: 1}]}}]": `4: there is no job "w!2" to cancel; workload "w" is limited to 1 job`,
		job + "events: [{at: 1s, cancel: A}]":                                                                               `4: job "A" is cancelled at 1s, before it is submitted at 5s`,
		job + "events: [{at: 1s, fail: {site: beta}}]":                                                                      `4: unknown site "beta"`,
		job + "events: [{at: 1s, fail: {site: alpha, nodes: 3-4}}]":                                                         `4: site "alpha" has no node 4`,
		job + "workloads: [{generate: {jobs: 1, mix: [{id: A}]}}]":                                                          `4: a generated job gets its id`,
		job + "workloads: [{generate: {jobs: 1e12, mix: [{runtime: 0}]}}]":                                                  `4: about 1000000000000 of these jobs would be queued at once`,
		job + "workloads: [{generate: {jobs: 1e9, every: 1, mix: [{runtime: 8}]}}]":                                         `4: about 500000000 of these jobs`,
		job + "workloads: [{load: 8, generate: {jobs: 1e9, every: 8, mix: [{runtime: 8}]}}]":                                `4: about 500000000 of these jobs`,
		job + "batch: {depth: -1}":                                                                                          `4: depth is how many`,
		job + "- {id: B, runtime: 1, after: [Z]}":                                                                           `4: job B waits for an unknown job "Z"`,
		job + "- {id: B, runtime: 1, after: [B]}":                                                                           `4: the jobs form a cycle: B waits for B`,
		job + "- {id: B, runtime: 1, array: 2, after: [A, C]}\n- {id: C, runtime: 1, after_any: [B_1]}":                     `5: the jobs form a cycle: C waits for B, which waits for C`,
		job + "- {id: B, runtime: 1, array: 2}\n- {id: B_1, runtime: 1}":                                                    `5: job id "B_1" is already used on line 4`,
		job + "- {id: B, runtime: 1, array: 1e12}":                                                                          `4: array is the number of jobs`,
		job + "- {id: B, runtime: 1, array: 4000}\n- {id: C, runtime: 1, array: 4000, after: [B]}":                          `5: the jobs have more than 10000000 dependencies`,
		job + "- {id: B, runtime: 1, throttle: 2}":                                                                          `4: throttle is how many`,
		job + "- {id: B, runtime: 1, delay: 2}":                                                                             `4: delay counts from`,
		job + "- {id: B, runtime: 1, cores: 0}":                                                                             `4: cores is 0; give from 1`,
		job + "- {id: B, runtime: 1, cores: 1, memory: 16}":                                                                 `4: memory is for each node`,
		job + "- {id: B, runtime: 1, cores: 1, tasks: 2}":                                                                   `4: cores is for each node`,
		job + "- {id: B, runtime: 1, nodes: 3, tasks: 2}":                                                                   `4: 2 tasks cannot use 3 nodes`,
		job + "- {id: B, runtime: 1, gpus: 1, to: koala}":                                                                   `4: KOALA claims whole nodes`,
		job + "workloads: [{generate: {jobs: 1, mix: [{runtime: 1, after: [A]}]}}]":                                         `4: a generated job cannot have after`,
		job + "batch: {order: random}":                                                                                      `4: unknown order "random"`,
		job + "batch:\n  slurm:\n    interval: 0":                                                                           `6: interval must be 1s or more`,
		job + "batch: {accounts: [{name: a, parent: b}]}":                                                                   `4: unknown account "b"`,
		job + "batch: {accounts: [{name: a, parent: b}, {name: b, parent: a}]}":                                             `4: the accounts form a cycle: b is below a, which is below b`,
		job + "batch: {qos: [{name: a, preempts: [a]}]}":                                                                    `4: the QOS form a cycle`,
		job + "batch: {limits: [{user: ann}]}":                                                                              `4: the limit bounds nothing`,
		job + "batch: {limits: [{per: group, jobs: 1}]}":                                                                    `4: unknown scope of a limit "group"`,
		groups + "    nodes: 4":                                                                                             `5: site "a" has groups`,
		groups + "    partitions: [{name: p, groups: [gpu]}]":                                                               `5: unknown group "gpu"`,
		groups + "    partitions: [{name: p, nodes: 2}]":                                                                    `5: unknown key "nodes"`,
		groups + "    partitions: [{name: p}, {name: p}]":                                                                   `5: partition "p" is already defined on line 5`,
		groups + "    partitions: [{name: short}]\njobs: [{id: A, runtime: 1, partition: shrot}]":                           `6: unknown partition "shrot"`,
		job + "- {id: B, runtime: 1, cpus: 2}":                                                                              `4: unknown key "cpus"; did you mean "cores"?`,
		job + "batch: {limits: [{cpus: 2}]}":                                                                                `4: unknown key "cpus"; did you mean "cores"?`,
		job + "actors: [{name: alpha, kind: source}]":                                                                       `4: the name "alpha" is taken`,
		"platform:\n  sites:\n  - {name: meta, nodes: 1}":                                                                   `3: a site cannot be named "meta"`,
		"platform:\n  sites:\n  - {name: a, nodes: 1, batch: {x: 1}}":                                                       `3: unknown key "x"`,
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

type plainPolicy struct{}

func (plainPolicy) Decide(*policy.BatchView) policy.BatchPlan { return policy.BatchPlan{} }

func TestOnlyAPolicyMadeOfPartsMayBeGivenAny(t *testing.T) {
	registry := builtin.Registry()
	actors.Provide[policy.NewBatch](registry, "plain", func(policy.BatchOptions) policy.Batch { return plainPolicy{} })
	for batch, want := range map[string]string{
		"{policy: plain}":                         "",
		"{policy: plain, place: best-fit}":        `2: policy "plain" is not made of parts, so it cannot obey batch.place`,
		"{policy: fcfs, place: best-fit}":         "",
		"{policy: easy, preempt: priority}":       "",
		"{reserve: nodes, order: shortest-first}": "",
		"{policy: slurm, order: multifactor}":     "",
	} {
		path := filepath.Join(t.TempDir(), "s.yaml")
		if err := os.WriteFile(path, []byte("platform: {sites: [{name: a, nodes: 4}]}\nbatch: "+batch), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := load.Scenario(load.Request{Scenario: path}, registry)
		if want == "" && err != nil || want != "" && (!badinput.Is(err) || !strings.HasPrefix(err.Error(), path+":"+want)) {
			t.Errorf("%s gives %v, want %q", batch, err, want)
		}
	}
}
