package form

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

// StateCode returns the short name of a state, such as PD.
func StateCode(state standin.State) string {
	for _, s := range jobStates {
		if s.state == state {
			return s.code
		}
	}
	return string(state)
}

// State reads the name or the code of one, in whichever case.
func State(text string) (state standin.State, ok bool) {
	for _, s := range jobStates {
		if strings.EqualFold(text, string(s.state)) || strings.EqualFold(text, s.code) {
			return s.state, true
		}
	}
	return "", false
}

// States reads several, or else returns the first word that is none.
func States(words []string) (states []standin.State, unknown string) {
	for _, word := range words {
		state, ok := State(word)
		if !ok {
			return nil, word
		}
		states = append(states, state)
	}
	return states, ""
}

// StateNames lists all states, with commas.
func StateNames() string {
	var names []string
	for _, s := range jobStates {
		names = append(names, string(s.state))
	}
	return strings.Join(names, ",")
}
