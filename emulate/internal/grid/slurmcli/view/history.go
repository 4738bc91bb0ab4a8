package view

import (
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// history returns what accounting knows of a job: a copy of it for each attempt, the oldest
// first. Accounting that lags has them as they were that long ago.
func history(j *standin.Job, now standin.Date, lag protocol.Duration) (attempts []*standin.Job) {
	latest := standin.Past{Attempt: j.Attempt, Steps: j.Detail.Steps}
	for i, past := range append(slices.Clone(j.Detail.Earlier), latest) {
		if lag > 0 && past.Submit > now.Add(-lag) {
			break
		}
		past.Steps = slices.Clone(past.Steps)
		if past.State == standin.Pending {
			past.Start = 0 // it is only expected
		}
		if lag > 0 {
			rewind(&past, now.Add(-lag))
		}
		if past.State == standin.Completing {
			past.State, past.End = standin.Running, 0
		}
		attempt, detail := *j, *j.Detail
		attempt.Attempt, attempt.Restarts, attempt.Detail, detail.Steps = past.Attempt, i, &detail, past.Steps
		if i < len(j.Detail.Earlier) {
			attempt.Reason = ""
		}
		attempts = append(attempts, &attempt)
	}
	return attempts
}

// rewind undoes what has happened to an attempt since a date.
func rewind(p *standin.Past, date standin.Date) {
	if p.End > date {
		p.State, p.End, p.ExitCode, p.Signal = standin.Running, 0, 0, 0
	}
	if p.End == 0 && (p.Start == 0 || p.Start > date) {
		p.State, p.Start, p.NodeList = standin.Pending, 0, ""
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(s standin.Step) bool { return s.Start > date })
	for i := range p.Steps {
		if step := &p.Steps[i]; step.End > date {
			step.State, step.End, step.Exit = standin.Running, 0, standin.Exit{}
		}
	}
}
