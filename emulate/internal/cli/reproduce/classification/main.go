// Classification runs every setting of Table III in Glatard and Evans's paper on
// site classification, draws its Figures 2 to 5, and prints our numbers for its
// claims. It resumes where it was interrupted.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/sweep"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// Table III.
var (
	siteCounts = []string{"2", "5", "10", "20", "40"}
	alphas     = []string{"0.1", "0.3", "0.5", "0.7", "0.9"}
	rhos       = []string{"0.0001", "0.001", "0.01", "0.1", "0.5"}
	goals      = []string{"c1", "c2", "c3"}
)

const repetitions = 3

func main() {
	out := flag.String("out", "runs/classification", "the `folder` for the sweeps and the figures")
	iterations := flag.Int("iterations", 100, "the iterations of each point; fewer give a quick look")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q; name the folder with -out\n", flag.Arg(0))
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	claims, err := reproduce(ctx, *out, *iterations, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(claims)
}

// A setting names the repetitions of one point.
type setting struct{ method, policy, goal, sites, alpha, rho string }

// An experiment holds the result of each repetition of each setting.
type experiment map[setting][]*results.Classification

func (e experiment) paper(goal, sites, alpha, rho string) []*results.Classification {
	return e[setting{"paper", "mct", goal, sites, alpha, rho}]
}

// baseline depends on neither alpha nor rho.
func (e experiment) baseline(goal, sites string) []*results.Classification {
	return e[setting{"baseline", "mct", goal, sites, "0.9", "0.5"}]
}

func reproduce(ctx context.Context, out string, iterations int, log io.Writer) (claims string, err error) {
	e := experiment{}
	for _, s := range []struct {
		name       string
		iterations int
		values     [6][]string // in the order of a setting
	}{
		{"baseline", 1, [6][]string{{"baseline"}, {"mct"}, goals, siteCounts, {"0.9"}, {"0.5"}}},
		{"informed", iterations, [6][]string{{"informed"}, {"mct"}, goals, {"40"}, {"0.9"}, {"0.5"}}},
		// The paper does not name its metascheduler, and its speed-ups depend on it.
		{"round-robin", iterations, [6][]string{{"paper"}, {"round-robin"}, {"c1"}, {"40"}, {"0.9"}, {"0.0001", "0.5"}}},
		{"table3", iterations, [6][]string{{"paper"}, {"mct"}, goals, siteCounts, alphas, rhos}},
	} {
		if err := e.sweep(ctx, filepath.Join(out, s.name), s.iterations, s.values, log); err != nil {
			return "", err
		}
	}
	if err := e.draw(out); err != nil {
		return "", err
	}
	claims = e.claims()
	return claims, os.WriteFile(filepath.Join(out, "claims.md"), []byte(claims), 0o666)
}

func (e experiment) sweep(ctx context.Context, dir string, iterations int, values [6][]string, log io.Writer) error {
	var axes []sweep.Axis
	for i, key := range []string{"classify.method", "meta.policy", "classify.goal", "pick", "classify.alpha", "classify.rho"} {
		axes = append(axes, sweep.Axis{Key: key, Values: values[i]})
	}
	length := yamldoc.Setting{Path: []string{"classify", "iterations"}, Value: yamldoc.From("-iterations", iterations)}
	plan, err := sweep.NewPlan(load.Request{Scenario: "variability", Settings: []yamldoc.Setting{length}}, axes, repetitions, builtin.Registry())
	if err != nil {
		return err
	}
	progress := func(done int) { _, _ = fmt.Fprintf(log, "\r%s: %d of %d points", dir, done, len(plan.Points)) }
	tally, err := plan.Run(ctx, sweep.Options{Out: dir, Progress: progress})
	progress(tally.Done)
	_, _ = fmt.Fprintln(log)
	if err != nil {
		return err
	}
	for _, point := range plan.Points {
		data, err := point.Summary()
		if err != nil {
			return err
		}
		var summary results.Summary
		if err := json.Unmarshal(data, &summary); err != nil {
			return err
		}
		v := point.Values
		key := setting{v[0], v[1], v[2], v[3], v[4], v[5]}
		e[key] = append(e[key], summary.Classification)
	}
	return nil
}
