package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A selector is a job as users name it: 12, 12_3, 12.0 or 12_3.batch.
type selector struct {
	id standin.ID
	// task is negative for the whole job or array, and step empty for all its steps.
	task int
	step string
}

// parseSelector reports false for a text that is no selector. The parts before the fault are set.
func parseSelector(text string) (s selector, ok bool) {
	text, s.step, _ = strings.Cut(text, ".")
	job, task, hasTask := strings.Cut(text, "_")
	id, err := strconv.ParseUint(job, 10, 32)
	if err != nil || id == 0 {
		return s, false
	}
	s.id, s.task = standin.ID(id), -1
	if !hasTask {
		return s, true
	}
	s.task, err = strconv.Atoi(task)
	return s, err == nil && s.task >= 0
}

func (s selector) selects(j *standin.Job) bool {
	if s.task >= 0 {
		return j.Array == s.id && j.Task == s.task
	}
	return j.ID == s.id || j.Array == s.id
}

// selectors select what any of them does. None selects all.
type selectors []selector

func (list selectors) ids() (ids []standin.ID) {
	for _, s := range list {
		ids = append(ids, s.id)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (list selectors) selects(j *standin.Job) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(s selector) bool { return s.selects(j) })
}

// selectsStep reports whether they select a step of a job, or with "" the job's own line.
func (list selectors) selectsStep(j *standin.Job, step string) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(s selector) bool {
		return s.selects(j) && (s.step == "" || s.step == step)
	})
}

// selectsArray reports whether they select all tasks of a job's array.
func (list selectors) selectsArray(j *standin.Job) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(s selector) bool { return s.task < 0 && s.id == j.Array })
}

// stepName returns what follows the dot in a step's id.
func stepName(step *standin.Step) string {
	return pick(step.Number == standin.BatchStep, "batch", number(step.Number))
}
