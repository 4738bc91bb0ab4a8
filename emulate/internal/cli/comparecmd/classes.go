package comparecmd

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/compare"
)

// Classes sorts systems into classes by the results that they have already computed.
type Classes struct {
	// Alpha is 0 if two systems are compatible unless they have differed.
	Alpha float64 `json:"alpha,omitempty"`
	// Tasks is how many are to come.
	Tasks int `json:"tasks"`
	// Classes holds the folders as they were given.
	Classes [][]string `json:"classes"`
	Pairs   []pair     `json:"pairs"`
}

// pair has the names of pairs.csv.
type pair struct {
	A          string              `json:"site_a"`
	B          string              `json:"site_b"`
	TasksA     int                 `json:"tasks_a"`
	TasksB     int                 `json:"tasks_b"`
	Shared     int                 `json:"shared"`
	Accidents  int                 `json:"accidents"`
	Unseen     int                 `json:"unseen"`
	P          float64             `json:"p"`
	Compatible bool                `json:"compatible"`
	First      *compare.Difference `json:"first_difference,omitempty"`
}

// Classify reads a folder for each system. Alpha and tasks may be 0, for their defaults.
func Classify(ctx context.Context, folders []string, rules compare.Rules, alpha float64, tasks int) (*Classes, error) {
	systems, most := make([]*compare.Tasks, len(folders)), 0
	for i, folder := range folders {
		if slices.Contains(folders[:i], folder) {
			return nil, badinput.Errorf(folder, 0, "it is given twice")
		}
		system, err := compare.ReadTasks(ctx, folder, rules)
		if err != nil {
			return nil, err
		}
		systems[i], most = system, max(most, system.Len())
	}
	c := &Classes{Alpha: alpha, Tasks: tasks}
	if tasks == 0 {
		c.Tasks = most
	}
	compatible := map[[2]string]bool{}
	for i, a := range folders {
		for j, b := range folders[i+1:] {
			p, err := c.judge(systems[i], systems[i+1+j])
			if err != nil {
				return nil, err
			}
			p.A, p.B = a, b
			c.Pairs, compatible[[2]string{a, b}] = append(c.Pairs, p), p.Compatible
		}
	}
	// As in the paper, a system joins the first class in which it is compatible with all.
	for _, folder := range folders {
		clashes := func(earlier string) bool { return !compatible[[2]string{earlier, folder}] }
		i := slices.IndexFunc(c.Classes, func(class []string) bool { return !slices.ContainsFunc(class, clashes) })
		if i < 0 {
			i, c.Classes = len(c.Classes), append(c.Classes, nil)
		}
		c.Classes[i] = append(c.Classes[i], folder)
	}
	return c, nil
}

func (c *Classes) judge(a, b *compare.Tasks) (pair, error) {
	contrast, err := a.Contrast(b)
	p := pair{TasksA: a.Len(), TasksB: b.Len(), Shared: contrast.Shared, Accidents: contrast.Differing, First: contrast.First}
	p.Unseen = c.Tasks + p.TasksA + p.TasksB - 2*p.Shared
	p.P, p.Compatible = builtin.NoAccident(p.Shared, p.Accidents, p.Unseen, c.Alpha)
	if c.Alpha == 0 {
		p.Compatible = p.Shared > 0 && p.Accidents == 0
	}
	return p, err
}

// Print writes the classes, and then a line for each pair.
func (c *Classes) Print(w io.Writer) error {
	rule := "of systems that have not differed"
	if c.Alpha > 0 {
		rule = "at alpha " + strconv.FormatFloat(c.Alpha, 'g', -1, 64)
	}
	terminal.Say(w, "%s %s", units.Count(len(c.Classes), "class"), rule)
	for i, class := range c.Classes {
		terminal.Say(w, "  %d: %s", i+1, strings.Join(class, " "))
	}
	terminal.Say(w, "\nP is the probability of no difference in %s to come, nor in those that only one of the two has run.\n", units.Count(c.Tasks, "task"))
	table := terminal.NewColumns(w, "PAIR", "TASKS", "SHARED", "DIFFERED", "P", "FIRST DIFFERENCE")
	for _, p := range c.Pairs {
		first := "none"
		if p.First != nil {
			first = p.First.String()
		} else if p.Shared == 0 {
			first = "unknown: no file or folder at their top has the same name"
		}
		table.Row(p.A+" "+p.B, strconv.Itoa(p.TasksA)+" "+strconv.Itoa(p.TasksB), strconv.Itoa(p.Shared), strconv.Itoa(p.Accidents),
			strconv.FormatFloat(p.P, 'g', 3, 64), first)
	}
	return table.Flush()
}
