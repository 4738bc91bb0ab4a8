package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/ui/plot"
)

// draw writes the figures. The paper's text and captions disagree about rho in
// Figures 2 and 4, so those are drawn for both values.
func (e experiment) draw(dir string) error {
	for _, f := range []struct {
		name   string
		panels []plot.Panel
	}{
		{"figure2-caption", each(alphas, func(alpha string) plot.Panel { return e.panel("c1", "5", alpha, "0.001") })},
		{"figure2-text", each(alphas, func(alpha string) plot.Panel { return e.panel("c1", "5", alpha, "0.5") })},
		{"figure3", each(rhos, func(rho string) plot.Panel { return e.panel("c1", "5", "0.5", rho) })},
		{"figure4-caption", each(siteCounts, func(sites string) plot.Panel { return e.panel("c1", sites, "0.9", "0.0001") })},
		{"figure4-text", each(siteCounts, func(sites string) plot.Panel { return e.panel("c1", sites, "0.9", "0.5") })},
		{"figure5", each(goals[1:], func(goal string) plot.Panel { return e.panel(goal, "5", "0.9", "0.0001") })},
	} {
		figure := plot.Figure{Columns: min(3, len(f.panels)), Panels: f.panels}
		for _, ending := range []string{".svg", ".pdf"} {
			if err := figure.Save(filepath.Join(dir, f.name+ending)); err != nil {
				return err
			}
		}
	}
	return nil
}

func each[T any](values []string, f func(string) T) (all []T) {
	for _, v := range values {
		all = append(all, f(v))
	}
	return all
}

func (e experiment) panel(goal, sites, alpha, rho string) plot.Panel {
	const hour = 3600
	p := plot.Panel{
		Title: fmt.Sprintf("%s, %s sites, α = %s, ρ = %s", strings.ToUpper(goal), sites, alpha, rho),
		X:     plot.Axis{Label: "iteration", Whole: true},
		Y:     plot.Axis{Label: "makespan (h)"},
	}
	for i, run := range e.paper(goal, sites, alpha, rho) {
		line := plot.Line{Name: fmt.Sprintf("repetition %d", i+1), Color: plot.Palette(i)}
		for j, makespan := range run.Makespans {
			line.X, line.Y = append(line.X, float64(j+1)), append(line.Y, makespan/hour)
		}
		baseline := e.baseline(goal, sites)[i].MeanMakespan / hour
		p.Lines = append(p.Lines, line,
			plot.Line{Name: "state of the art", X: []float64{1, float64(run.Iterations)}, Y: []float64{baseline, baseline}, Dash: plot.Dotted})
	}
	return p
}
