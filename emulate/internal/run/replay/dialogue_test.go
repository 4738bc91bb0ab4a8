package replay_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

var updateDialogue = flag.Bool("dialogue", false, "write today's revision and digests to testdata/dialogue.golden")

// dialogues are scenarios, each with its settings, in which all kinds of actor speak.
var dialogues = [][]string{
	{format1Scenario},
	{format1Scenario, "control.latency=1s", "koala.poll=10s", "koala.claiming=incremental"},
	{"grid5000", "workloads.0.limit=60", "workloads.1.limit=30", "workloads.2.limit=5", "workloads.3.limit=5"},
	{"malleable", "workloads.0.limit=30", "workloads.1.limit=10", "batch.resizing=collection", "batch.reserve=nodes"},
	{"variability", "classify.iterations=2", "classify.tasks=20"},
	{"../../../testdata/cases/parts-preempt.yaml"},
	{"../../../testdata/cases/shared-holds.yaml"},
	{"../../../testdata/cases/shared-resubmit.yaml"},
	{"../../../testdata/cases/shared-partitions.yaml", "batch.policy=slurm"},
}

// A replay takes a trace of today's revision to be what today's actors would send.
func TestTheDialogueChangesOnlyWithItsRevision(t *testing.T) {
	t.Parallel()
	const file = "testdata/dialogue.golden"
	today := fmt.Sprintf("revision %d\n", trace.Revision)
	for _, d := range dialogues {
		run := gridtest.Run(t, gridtest.Load(t, d[0], d[1:]...), engine.Options{Trace: true})
		today += fmt.Sprintf("%s %s\n", run.Summary.Digest, strings.Join(d, " "))
	}
	if *updateDialogue {
		must(t, os.WriteFile(file, []byte(today), 0o666))
	}
	kept, err := os.ReadFile(file)
	must(t, err)
	if string(kept) != today {
		t.Errorf("the actors' messages or their revision have changed. If a release has the revision in %s, raise trace.Revision. "+
			"Then run this test with -dialogue.\nThe file has\n%s\nand today's actors give\n%s", file, kept, today)
	}
}
