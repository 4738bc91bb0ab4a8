package comparecmd

import (
	"cmp"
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
	"github.com/gridstage/gridstage/protocol"
)

// Classes sorts systems into classes by the results that they have already computed.
type Classes struct {
	// Alpha is 0 if two systems are compatible unless they have differed.
	Alpha float64 `json:"alpha,omitempty"`
	// Tasks is how many are to come.
	Tasks int `json:"tasks"`
	// Classes holds the folders as they were given.
	Classes [][]string   `json:"classes"`
	Pairs   []folderPair `json:"pairs"`
}

type folderPair struct {
	Pair
	First *compare.Difference `json:"first_difference,omitempty"`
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
	var pairs []protocol.Pair
	var firsts []*compare.Difference
	for i, a := range systems {
		for j := i + 1; j < len(systems); j++ {
			contrast, err := a.Contrast(systems[j])
			if err != nil {
				return nil, err
			}
			pairs = append(pairs, protocol.Pair{
				A: folders[i], B: folders[j], TasksA: a.Len(), TasksB: systems[j].Len(),
				Shared: contrast.Shared, Accidents: contrast.Differing,
			})
			firsts = append(firsts, contrast.First)
		}
	}
	c := &Classes{Alpha: alpha, Tasks: cmp.Or(tasks, most)}
	c.Classes = builtin.Classify(folders, pairs, c.Tasks, alpha)
	for i, p := range pairs {
		c.Pairs = append(c.Pairs, folderPair{Pair(p), firsts[i]})
	}
	return c, nil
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
	table := terminal.NewColumns(w, PairHeader("FIRST DIFFERENCE")...)
	for _, p := range c.Pairs {
		first := "none"
		if p.First != nil {
			first = p.First.String()
		} else if p.Shared == 0 {
			first = "unknown: no file or folder at their top has the same name"
		}
		table.Row(p.Cells(first)...)
	}
	return table.Flush()
}
