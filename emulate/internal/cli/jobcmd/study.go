package jobcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/comparecmd"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/client"
	"github.com/gridstage/gridstage/protocol"
)

// studyFlags are those of submit that give a batch to the classifier.
type studyFlags struct {
	plan    api.Plan
	compare comparecmd.Flags
	dryRun  bool
}

// needGoal lists the flags that mean nothing without a goal.
var needGoal = strings.Fields("alpha site method target wave application dry-run preset exclude ignore mask filter max-inflated")

func (f *studyFlags) register(cmd *cobra.Command) {
	f.plan.Method.Parts = protocol.DefaultParts()
	flags, m := cmd.Flags(), &f.plan.Method
	flags.StringVar((*string)(&m.Goal), "goal", "", "classify the sites, and get the `results` c1 (of every class), c2 (of one site's class) or c3 (any, soonest)")
	flags.Float64Var(&m.Alpha, "alpha", api.DefaultAlpha, "the least `probability` of no difference at which observations join two sites")
	flags.StringVar(&m.Site, "site", "", "the `site` whose results c2 wants (default: the first by name)")
	flags.StringVar(&f.plan.Replicate, "replicate", "", "get the results that an earlier `batch` got, by c2, and warn if its site has changed")
	flags.StringVar(&m.Name, "method", protocol.Informed, "the classifier's `method`: informed, paper or baseline")
	flags.Float64Var(&m.Parts.Target, "target", 0, "run copies until each class has this `confidence`")
	flags.IntVar(&f.plan.Wave, "wave", 0, "classify again after every `N` tasks (default: 100, or 4 for each node if that is more)")
	flags.StringVar(&f.plan.Application, "application", "", "the `name` under which observations are kept (default: the command as it is written)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only print the runs, the sites and the confidence to be had")
	f.compare.Register(cmd)
}

// parse returns nil if the flags ask for no study.
func (f *studyFlags) parse(cmd *cobra.Command, args []string) (_ *api.Plan, err error) {
	plan := f.plan
	m := &plan.Method
	m.Goal = protocol.Goal(strings.ToLower(string(m.Goal)))
	if plan.Replicate != "" {
		m.Goal = cmp.Or(m.Goal, protocol.OneResult)
	}
	if m.Goal == "" && !cmd.Flags().Changed("goal") {
		if i := slices.IndexFunc(needGoal, cmd.Flags().Changed); i >= 0 {
			return nil, badinput.Errorf("--"+needGoal[i], 0, "this flag is for a batch with a --goal")
		}
		return nil, nil
	}
	goals, methods := []string{"c1", "c2", "c3"}, []string{protocol.Informed, protocol.Paper, protocol.Baseline}
	switch {
	case !slices.Contains(goals, string(m.Goal)):
		err = badinput.Errorf("--goal", 0, "%s", badinput.Unknown("goal", string(m.Goal), goals))
	case !slices.Contains(methods, m.Name):
		err = badinput.Errorf("--method", 0, "%s", badinput.Unknown("method", m.Name, methods))
	case m.Goal != protocol.OneResult && m.Site+plan.Replicate != "":
		err = badinput.Errorf("--goal", 0, "--site and --replicate say whose results are wanted, which is the goal c2")
	case !(m.Parts.Target >= 0 && m.Parts.Target <= 1):
		err = badinput.Errorf("--target", 0, "give from 0 to 1, not %v", m.Parts.Target)
	case m.Parts.Target > 0 && m.Name != protocol.Informed:
		err = badinput.Errorf("--target", 0, "only the informed method runs copies")
	case plan.Wave < 0:
		err = badinput.Errorf("--wave", 0, "give a number of tasks, or 0 for the default, not %d", plan.Wave)
	default:
		err = checkAlpha(m.Alpha)
	}
	if err != nil {
		return nil, err
	}
	if m.Name != protocol.Informed {
		m.Parts = protocol.Parts{}
	}
	plan.Application = cmp.Or(plan.Application, strings.Join(args, " "))
	plan.Rules, err = f.compare.Parse()
	return &plan, err
}

func checkAlpha(alpha float64) error {
	if alpha > 0 && alpha <= 1 {
		return nil
	}
	return badinput.Errorf("--alpha", 0, "give more than 0 and at most 1, not %v", alpha)
}

func probability(p float64) string { return strconv.FormatFloat(p, 'g', 3, 64) }

func predict(conn connect.Connection, submission client.Submission) error {
	f, err := conn.Predict(conn.Ctx, submission)
	if err != nil {
		return err
	}
	warn(conn, f.Notes)
	if f.Tasks == 0 {
		terminal.Say(conn.Out, "nothing would run: every task has succeeded or is under way")
		return nil
	}
	p := &f.Prediction
	terminal.Say(conn.Out, "%s would take %s, of which %d to compare sites, on %s", units.Count(f.Tasks, "task"), units.Count(p.Runs, "run"), p.Copies, strings.Join(p.Sites, ", "))
	table, low := terminal.NewColumns(conn.Out, "CLASS", "SITES", "CONFIDENCE"), false
	for _, c := range p.Delivered.Classes {
		table.Row(c.Reference, strings.Join(c.Sites, ","), probability(c.Confidence))
		low = low || c.Confidence < f.Plan.Method.Alpha
	}
	err = table.Flush()
	terminal.Say(conn.Err, "this assumes that no task fails, and that sites differ only where they have before")
	if low && f.Plan.Method.Name == protocol.Informed {
		terminal.Say(conn.Err, "a confidence below alpha rests on fingerprints; --target %v would run copies until it is reached", f.Plan.Method.Alpha)
	}
	return err
}

func warn(conn connect.Connection, notes []string) {
	for _, note := range notes {
		terminal.Say(conn.Err, "warning: %s", note)
	}
}

// remark is what the list of jobs says of one, beside its state.
func (r *jobRow) remark() string {
	var words []string
	if r.Task != "" {
		words = append(words, fmt.Sprintf("a run of job %s (%s)", r.Task, r.Role))
	}
	if r.Reason != "" {
		words = append(words, r.Reason)
	}
	for _, f := range r.Results {
		if f.Doubt != "" {
			words = append(words, fmt.Sprintf("class %s IN DOUBT because %s", f.Class, f.Doubt))
		} else if f.Digest != "" {
			words = append(words, fmt.Sprintf("class %s, confidence %s", f.Class, probability(f.Confidence)))
		}
	}
	return strings.Join(words, "; ")
}

// summarize tells of the classes that tasks have results from.
func summarize(conn connect.Connection, jobs []api.Job) {
	var classes, warnings []string
	results, doubts, compared, differ := map[string]int{}, map[string]int{}, 0, 0
	for i := range jobs {
		var digests []string
		for _, f := range jobs[i].Findings {
			if f.Digest == "" {
				continue
			}
			class := fmt.Sprintf("class %s (%s), confidence %s", f.Class, strings.Join(f.Sites, ", "), probability(f.Confidence))
			results[class]++
			if results[class] == 1 {
				classes = append(classes, class)
			}
			if f.Doubt != "" {
				doubts[class]++
			}
			if f.Warning != "" && !slices.Contains(warnings, f.Warning) {
				warnings = append(warnings, f.Warning)
			}
			digests = append(digests, f.Digest)
		}
		if len(digests) > 1 {
			compared++
			if len(slices.Compact(digests)) > 1 {
				differ++
			}
		}
	}
	for _, class := range classes {
		line := class + ": " + units.Count(results[class], "result")
		if doubts[class] > 0 {
			line += fmt.Sprintf(", %d IN DOUBT", doubts[class])
		}
		terminal.Say(conn.Err, "%s", line)
	}
	if compared > 0 {
		terminal.Say(conn.Err, "the classes differ on %d of %s", differ, units.Count(compared, "task"))
	}
	warn(conn, warnings)
}
