package view

import (
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// jobStates has all of Slurm's states with their codes, since a filter may name any.
var jobStates = []struct {
	state standin.State
	code  string
}{
	{standin.Pending, "PD"}, {standin.Running, "R"}, {"SUSPENDED", "S"}, {standin.Completed, "CD"},
	{standin.Cancelled, "CA"}, {standin.Failed, "F"}, {standin.Timeout, "TO"}, {standin.NodeFail, "NF"},
	{standin.Preempted, "PR"}, {"BOOT_FAIL", "BF"}, {"DEADLINE", "DL"}, {standin.OutOfMemory, "OOM"},
	{standin.Completing, "CG"}, {"CONFIGURING", "CF"}, {"RESIZING", "RS"}, {"RESV_DEL_HOLD", "RD"},
	{standin.Requeued, "RQ"}, {"REQUEUE_FED", "RF"}, {"REQUEUE_HOLD", "RH"}, {"REVOKED", "RV"},
	{"SIGNALING", "SI"}, {"SPECIAL_EXIT", "SE"}, {"STAGE_OUT", "SO"}, {"STOPPED", "ST"},
}

func stateCode(state standin.State) string {
	for _, s := range jobStates {
		if s.state == state {
			return s.code
		}
	}
	return string(state)
}

// parseStates reads names and codes of states, or else returns the first word that is neither.
func parseStates(words []string) (states []standin.State, unknown string) {
	for i, word := range words {
		for _, s := range jobStates {
			if strings.EqualFold(word, string(s.state)) || strings.EqualFold(word, s.code) {
				states = append(states, s.state)
			}
		}
		if len(states) == i {
			return nil, word
		}
	}
	return states, ""
}

func stateNames() string {
	var names []string
	for _, s := range jobStates {
		names = append(names, string(s.state))
	}
	return strings.Join(names, ",")
}
