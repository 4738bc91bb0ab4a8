package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/observe/results"
)

// claims returns Markdown tables of the numbers that the paper makes claims about.
func (e experiment) claims() string {
	var b strings.Builder
	table := func(title string, columns []string, rows [][]string) {
		fmt.Fprintf(&b, "%s\n\n", title)
		for _, row := range slices.Concat([][]string{columns, slices.Repeat([]string{"---"}, len(columns))}, rows) {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		}
		b.WriteString("\n")
	}
	b.WriteString("Each cell gives, for the three repetitions, the iterations that beat the baseline and the best speed-up.\n\n")
	table("Figure 2: C1 on 5 sites.", []string{"α", "ρ = 0.001 (caption)", "ρ = 0.5 (text)"}, each(alphas, func(alpha string) []string {
		return []string{alpha, gains(e.paper("c1", "5", alpha, "0.001")), gains(e.paper("c1", "5", alpha, "0.5"))}
	}))
	table("Figure 3: C1 on 5 sites at α = 0.5.", []string{"ρ", "gains"}, each(rhos, func(rho string) []string {
		return []string{rho, gains(e.paper("c1", "5", "0.5", rho))}
	}))
	table("Figure 4: C1 at α = 0.9.", []string{"sites", "baseline (h)", "ρ = 0.0001 (caption)", "ρ = 0.5 (text)"}, each(siteCounts, func(sites string) []string {
		hours := join(e.baseline("c1", sites), func(c *results.Classification) string { return fmt.Sprintf("%.0f", c.MeanMakespan/3600) })
		return []string{sites, hours, gains(e.paper("c1", sites, "0.9", "0.0001")), gains(e.paper("c1", sites, "0.9", "0.5"))}
	}))
	table("The same on 40 sites with round-robin.", []string{"ρ", "gains"}, each([]string{"0.0001", "0.5"}, func(rho string) []string {
		return []string{rho, gains(e[setting{"paper", "round-robin", "c1", "40", "0.9", rho}])}
	}))
	table("The informed method on 40 sites at α = 0.9 and ρ = 0.5.", []string{"goal", "gains", "copies (node-hours)", "unnoticed accidents"}, each(goals, func(goal string) []string {
		runs := e[setting{"informed", "mct", goal, "40", "0.9", "0.5"}]
		return []string{goal, gains(runs),
			join(runs, func(c *results.Classification) string { return fmt.Sprintf("%.0f", c.CopyNodeHours) }),
			join(runs, func(c *results.Classification) string { return fmt.Sprint(c.UnnoticedAccidents) })}
	}))
	table("All of Table III.", []string{"goal", "α", "iterations", "faster", "slower", "best speed-up", "unnoticed accidents"}, e.totals())
	return b.String()
}

func join(runs []*results.Classification, cell func(*results.Classification) string) string {
	cells := make([]string, len(runs))
	for i, run := range runs {
		cells[i] = cell(run)
	}
	return strings.Join(cells, ", ")
}

func gains(runs []*results.Classification) string {
	return join(runs, func(c *results.Classification) string {
		return fmt.Sprintf("%d (%.1fx)", c.FasterIterations, c.MaxSpeedup)
	})
}

// totals has a row for each alpha in C1, and one each for C2 and C3.
func (e experiment) totals() (rows [][]string) {
	type total struct {
		iterations, faster, slower, unnoticed int
		best                                  float64
	}
	totals := map[[2]string]total{}
	for s, runs := range e {
		if s.method != "paper" || s.policy != "mct" {
			continue
		}
		key := [2]string{s.goal, s.alpha}
		if s.goal != "c1" {
			key[1] = "all"
		}
		t := totals[key]
		for _, c := range runs {
			t.iterations, t.faster, t.unnoticed = t.iterations+c.Iterations, t.faster+c.FasterIterations, t.unnoticed+c.UnnoticedAccidents
			t.best = max(t.best, c.MaxSpeedup)
			for _, makespan := range c.Makespans {
				if makespan > 1.01*c.BaselineMakespan {
					t.slower++
				}
			}
		}
		totals[key] = t
	}
	for _, key := range slices.SortedFunc(maps.Keys(totals), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		t := totals[key]
		rows = append(rows, []string{key[0], key[1], fmt.Sprint(t.iterations), fmt.Sprint(t.faster), fmt.Sprint(t.slower),
			fmt.Sprintf("%.1fx", t.best), fmt.Sprint(t.unnoticed)})
	}
	return rows
}
