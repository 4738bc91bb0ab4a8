package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

func TestAccountingThatLagsTellsOfThePast(t *testing.T) {
	// The job loses its node at 30, and fails in its second attempt.
	job := &standin.Job{
		Attempt: standin.Attempt{State: standin.Failed, Submit: 30, Start: 50, End: 70, NodeList: "n2", ExitCode: 3},
		Detail: &standin.Detail{
			Steps: []standin.Step{
				{Number: standin.BatchStep, State: standin.Failed, Start: 50, End: 70, Exit: standin.Exit{Code: 3}},
				{Number: 0, State: standin.Completed, Start: 58, End: 62},
			},
			Earlier: []standin.Past{{
				Attempt: standin.Attempt{State: standin.NodeFail, Submit: 10, Start: 20, End: 30, NodeList: "n1"},
				Steps:   []standin.Step{{Number: standin.BatchStep, State: standin.Cancelled, Start: 20, End: 30}},
			}},
		},
	}
	const now, first = 100, "NODE_FAIL n1 0 [CANCELLED]; "
	for date, want := range map[standin.Date]string{
		5:   "",
		15:  "PENDING  0 []",
		25:  "RUNNING n1 0 [RUNNING]",
		35:  first + "PENDING  0 []",
		55:  first + "RUNNING n2 0 [RUNNING]",
		60:  first + "RUNNING n2 0 [RUNNING RUNNING]",
		65:  first + "RUNNING n2 0 [RUNNING COMPLETED]",
		75:  first + "FAILED n2 3 [FAILED COMPLETED]",
		now: first + "FAILED n2 3 [FAILED COMPLETED]",
	} {
		var attempts []string
		for _, a := range history(job, now, protocol.Duration(now-date)) {
			var steps []standin.State
			for _, step := range a.Detail.Steps {
				steps = append(steps, step.State)
			}
			attempts = append(attempts, fmt.Sprint(a.State, " ", a.NodeList, " ", a.ExitCode, " ", steps))
		}
		if got := strings.Join(attempts, "; "); got != want {
			t.Errorf("as of %d accounting has %q, and should have %q", date, got, want)
		}
	}
}
