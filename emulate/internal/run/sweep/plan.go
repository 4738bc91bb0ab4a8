// Package sweep runs a scenario under every combination of some settings, and
// puts the results in tables. It knows no figure by name, and nothing of how a
// standing grid is reached.
package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

const maxPoints = 1_000_000

// Axis is one setting and the values that it takes.
type Axis struct {
	Key    string
	Values []string
}

// ParseAxis reads KEY=A,B,... A comma within brackets is part of a value.
func ParseAxis(text string) (Axis, error) {
	key, list, _ := strings.Cut(text, "=")
	axis := Axis{Key: key}
	depth, start := 0, 0
	for i, r := range list + "," {
		switch {
		case r == '[' || r == '{':
			depth++
		case r == ']' || r == '}':
			depth--
		case r == ',' && depth == 0:
			value := strings.TrimSpace(list[start:i])
			if slices.Contains(axis.Values, value) {
				return axis, badinput.Errorf("--vary "+text, 0, "the value %q is there twice", value)
			}
			axis.Values, start = append(axis.Values, value), i+1
		}
	}
	if key == "" || depth != 0 || slices.Contains(axis.Values, "") {
		return axis, badinput.Errorf("--vary "+text, 0, "write it as KEY=A,B,..., such as batch.policy=fcfs,easy")
	}
	return axis, nil
}

// Plan is a sweep whose every combination has been checked.
type Plan struct {
	Name   string
	Axes   []Axis
	Repeat int
	// Points has the repetitions of one combination together. The last axis
	// varies fastest.
	Points []*Point
	// Combinations are in the order of Points. They are set once the sweep has run.
	Combinations []Combination
	// Notes holds the notes of all combinations, each once.
	Notes []string

	registry *actors.Registry
	noted    map[string]bool
	files    fileHashes
	baseline baseline
}

// Point is one run of a sweep.
type Point struct {
	// Number counts from 1.
	Number int
	// Values has one value for each axis.
	Values []string
	Seed   uint64
	// Request loads the point's scenario.
	Request load.Request

	origin *origin
	result record
}

// NewPlan checks each combination of the axes' values. Each is repeated with
// the scenario's seed and those that follow it, so that runs are paired by seed.
func NewPlan(base load.Request, axes []Axis, repeat int, registry *actors.Registry) (*Plan, error) {
	if repeat < 1 {
		return nil, badinput.Errorf("--repeat", 0, "give 1 or more, not %d", repeat)
	}
	combinations := [][]string{nil}
	for i, axis := range axes {
		if slices.ContainsFunc(axes[:i], func(a Axis) bool { return a.Key == axis.Key }) {
			return nil, badinput.Errorf("--vary", 0, "%s is varied twice; list all its values once", axis.Key)
		}
		if len(combinations)*len(axis.Values) > maxPoints {
			break // refused below
		}
		var longer [][]string
		for _, values := range combinations {
			for _, value := range axis.Values {
				longer = append(longer, append(slices.Clip(values), value))
			}
		}
		combinations = longer
	}
	if len(combinations[0]) < len(axes) || repeat > maxPoints/len(combinations) {
		return nil, badinput.Errorf("", 0, "a sweep can have at most %d points", maxPoints)
	}
	p := &Plan{Axes: axes, Repeat: repeat, registry: registry, noted: map[string]bool{}, files: fileHashes{}, baseline: defaultBaseline(axes)}
	for _, values := range combinations {
		if err := p.add(base, values); err != nil {
			return nil, err
		}
	}
	p.noteSharedSeeds()
	return p, nil
}

// noteSharedSeeds warns if the repetitions of one varied seed reach another.
func (p *Plan) noteSharedSeeds() {
	axis := slices.Index(p.keys(), "seed")
	if axis < 0 {
		return
	}
	valueOf := map[uint64]string{}
	for _, point := range p.Points {
		value := point.Values[axis]
		if other, taken := valueOf[point.Seed]; taken && other != value {
			p.Notes = append(p.Notes, fmt.Sprintf("seed=%s and seed=%s share the run with seed %d, because --repeat goes on with the next seeds; "+
				"give only --repeat, or seeds that are %d or more apart", other, value, point.Seed, p.Repeat))
			return
		}
		valueOf[point.Seed] = value
	}
}

func (p *Plan) add(request load.Request, values []string) error {
	for i, value := range values {
		setting, err := yamldoc.ParseSetting("--vary", p.Axes[i].Key+"="+value)
		if err != nil {
			return err
		}
		request.Settings = append(slices.Clip(request.Settings), setting)
	}
	s, err := load.Scenario(request, p.registry)
	if err != nil {
		return err
	}
	p.Name = s.Name
	for _, note := range s.Notes {
		if !p.noted[note] {
			p.Notes, p.noted[note] = append(p.Notes, note), true
		}
	}
	origin, err := p.files.originOf(s)
	if err != nil {
		return err
	}
	for i := range uint64(p.Repeat) {
		point := &Point{Number: len(p.Points) + 1, Values: values, Seed: s.Seed + i, Request: request, origin: origin}
		seed := yamldoc.Setting{Path: []string{"seed"}, Value: yamldoc.From("--repeat", point.Seed)}
		point.Request.Settings = append(slices.Clip(request.Settings), seed)
		p.Points = append(p.Points, point)
	}
	return nil
}
