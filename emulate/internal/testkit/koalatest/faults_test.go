package koalatest_test

import (
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// No link leads to the island.
const grid = `platform:
  sites: [{name: a, nodes: 4}, {name: b, nodes: 3}, {name: island, nodes: 5}]
  links: [{from: a, to: b}]
`

func TestAJobThatCanNeverBePlacedIsRejected(t *testing.T) {
	for keys, want := range map[string]string{
		"nodes: 6":                     "it needs 6 nodes of one site, and the largest site has 5",
		"malleable: {min: 6, max: 9}":  "it needs 6 nodes of one site, and the largest site has 5",
		"nodes: 5, inputs: [f]":        "it needs 5 nodes of one site, and the largest site that its files can reach has 4",
		"nodes: 13, flexible: true":    "it needs 13 nodes, and the sites that it can use have 12",
		"nodes: 12, flexible: true":    "it must be split, which placement worst-fit does not do; use flexible-cluster-min",
		"components: [{site: island}]": "",

		"components: [{site: island}], inputs: [f]":              "its files cannot reach island",
		"components: [{site: b, nodes: 2}, {site: b, nodes: 2}]": "it needs 4 nodes of b, which has 3",
		"components: [{nodes: 4}, {nodes: 4}, {nodes: 4}]":       "placement worst-fit cannot fit its components even on an empty grid",
	} {
		out, _ := play(t, grid+"files: [{name: f, size: 1GB, replicas: [a]}]\njobs: [{id: J, to: koala, runtime: 1s, "+keys+"}]")
		if job := out.Job(t, "J"); job["reason"] != want || (job["final_state"] == "REJECTED") != (want != "") {
			t.Errorf("%s: %s: %q, want %q", keys, job["final_state"], job["reason"], want)
		}
	}
}

func TestBadInputNamesItsLine(t *testing.T) {
	job := func(keys string) string { return "jobs: [{id: J, runtime: 1s, " + keys + "}]" }
	workload := func(keys string) string {
		return "workloads: [{generate: {jobs: 1, mix: [{runtime: 1s}]}, " + keys + "}]"
	}
	for line, want := range map[string]string{
		"koala: {placement: worstfit}":                  `did you mean "worst-fit"`,
		"koala: {favour: old}":                          "use one of running, waiting",
		"koala: {claim_after: 1.5}":                     "from 0 to 1",
		"koala: {claim_tries: 0}":                       "claim_tries must be from 1",
		"koala: {shrink_deadline: 0}":                   "must be positive",
		"koala: {slowdown: 0.5}":                        "give from 1 to",
		"koala: {dynaco: {plan: nobody}}":               `unknown planner "nobody"`,
		"koala: {dynaco: {rules: [{on: offer}]}}":       "a rule needs on and do",
		"batch: {resizing: globus}":                     "use one of native, collection",
		"files: [{name: f, size: 1GB}]":                 "a file needs a name, a size and replicas",
		"files: [{name: f, size: 1GB, replicas: [zz]}]": `unknown site "zz"`,

		job("to: koala, stage_in: 1MB"):                      "name the job's files in inputs",
		job("inputs: [f]"):                                   `unknown file "f"`,
		job("components: []"):                                "components is empty",
		job("components: [{nodes: 0}]"):                      "the component asks for 0 nodes",
		job("components: [{nodes: 2, max_nodes: 1}]"):        "max_nodes must be from",
		job("components: [{site: iland}]"):                   `did you mean "island"`,
		job("nodes: 2, components: [{}]"):                    "neither nodes nor flexible",
		job("malleable: {min: 2}"):                           "needs its bounds",
		job("malleable: {min: 3, max: 2}"):                   "1 <= min <= max",
		job("malleable: {min: 5, max: 7, sizes: pow2}"):      "no power of two from 5 to 7",
		job("malleable: {max: 4, wants: [{nodes: 5}]}"):      "can want from 1 to 4",
		job("components: [{}], malleable: {min: 2, max: 4}"): "min and max bound the whole job",

		job("components: [{nodes: 3}], malleable: {max: 4, sizes: pow2}"):      "no power of two",
		job("malleable: {max: 4, rules: [{on: shrink, do: accept, step: 1}]}"): "with on: offer",

		job(`rsl: "&(count=x)"`):            `rsl:1:9: "count" must be a whole number`,
		job("rsl: absent.rsl"):              "no such file",
		`jobs: [{id: J, rsl: "(count=1)"}]`: "does not say how long it runs",

		workload("load: 0"):               "load divides the time between arrivals",
		workload("malleable: {share: 2}"): "from 0 to 1",
		workload("malleable: {min: 2}"):   "a factor of each job's width",
	} {
		_, err := load.Scenario(load.Request{Scenario: gridtest.Write(t, "s.yaml", grid+line)}, registry)
		if !badinput.Is(err) || !strings.Contains(err.Error(), "s.yaml:4:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", line, err, want)
		}
	}
}

func TestTheSampleRequestRunsOnDAS3(t *testing.T) {
	s := gridtest.Load(t, gridtest.Shared(t, "data/rsl/coallocated.rsl"))
	gridtest.Run(t, s, engine.Options{}).Expect(t, "# expect coallocated finish=900 sites=delft:8,vu:4")

	// What a trace records must need no other file.
	if text, err := s.Text(); err != nil || strings.Contains(string(text), ".rsl") {
		t.Errorf("the scenario is recorded as %s: %v", text, err)
	}
}
