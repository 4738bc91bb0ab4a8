package sweep

import (
	"path"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// A baseline is one value of one axis, both by their index.
type baseline struct{ axis, value int }

// choosesPolicy reports whether a key is one whose values a sweep most often compares.
func choosesPolicy(key string) bool {
	return slices.Contains([]string{".policy", ".placement", ".resize", ".method"}, path.Ext(key))
}

// choosesJobs reports whether a key is one whose values a sweep most often compares them on.
func choosesJobs(key string) bool {
	if end := strings.IndexAny(key, ".["); end >= 0 {
		key = key[:end]
	}
	return key == "seed" || key == "jobs" || key == "workloads"
}

// defaultBaseline is the first value of the first axis that chooses a policy, or
// else of the first that leaves the jobs as they are, or else of the first of all.
func defaultBaseline(axes []Axis) baseline {
	axis := slices.IndexFunc(axes, func(a Axis) bool { return len(a.Values) > 1 && choosesPolicy(a.Key) })
	if axis < 0 {
		axis = slices.IndexFunc(axes, func(a Axis) bool { return len(a.Values) > 1 && !choosesJobs(a.Key) })
	}
	if axis < 0 {
		axis = slices.IndexFunc(axes, func(a Axis) bool { return len(a.Values) > 1 })
	}
	return baseline{axis: max(axis, 0)}
}

// SetBaseline names the value from which differences are taken, as KEY=VALUE.
func (p *Plan) SetBaseline(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		return badinput.Errorf("--baseline "+text, 0, "write it as KEY=VALUE, such as batch.policy=fcfs")
	}
	axis := slices.Index(p.keys(), key)
	if axis < 0 {
		return badinput.Errorf("--baseline "+text, 0, "%s", badinput.Unknown("varied key", key, p.keys()))
	}
	index := slices.Index(p.Axes[axis].Values, strings.TrimSpace(value))
	if index < 0 {
		return badinput.Errorf("--baseline "+text, 0, "%s", badinput.Unknown("varied value", value, p.Axes[axis].Values))
	}
	p.baseline = baseline{axis, index}
	return nil
}

// Baseline returns the baseline as KEY=VALUE, or nothing if no setting is varied.
func (p *Plan) Baseline() string {
	if len(p.Axes) == 0 {
		return ""
	}
	axis := p.Axes[p.baseline.axis]
	return axis.Key + "=" + axis.Values[p.baseline.value]
}

// of returns the index of the combination that has the baseline's value, and is
// otherwise like the given one.
func (b baseline) of(combination int, axes []Axis) int {
	if len(axes) == 0 {
		return combination
	}
	stride := 1
	for _, faster := range axes[b.axis+1:] {
		stride *= len(faster.Values)
	}
	value := combination / stride % len(axes[b.axis].Values)
	return combination + (b.value-value)*stride
}
