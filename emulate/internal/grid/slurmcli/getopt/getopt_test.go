package getopt

import (
	"fmt"
	"strings"
	"testing"
)

var table = Table{
	{Long: "all", Short: 'a'},
	{Long: "cluster", Arg: Required, Means: "clusters"},
	{Long: "clusters", Short: 'M', Arg: Required},
	{Long: "mem", Arg: Required},
	{Long: "mem-per-cpu", Arg: Required},
	{Long: "nice", Short: 'k', Arg: Optional},
	{Short: 'x'},
}

func describe(options []Given, operands []string, err error) string {
	var words []string
	for _, o := range options {
		if o.HasValue {
			o.Name += "=" + o.Value
		}
		words = append(words, o.Name)
	}
	if err != nil {
		return fmt.Sprint(words, " ", err)
	}
	return fmt.Sprint(words, operands)
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"-axMc one --mem 1 - two": "[all x clusters=c mem=1] [one - two]",
		"--mem- 1 --cl=a --a":     "[mem-per-cpu=1 clusters=a all] []",
		"-M -a --mem --all":       "[clusters=-a mem=--all] []",
		"--nice 1 --nice= -k -k2": "[nice nice= nice nice=2] [1]",
		"-a -- -x --":             "[all] [-x --]",
		"-a --me=1":               "[all] option '--me=1' is ambiguous; possibilities: '--mem' '--mem-per-cpu'",
		"--none=1":                "[] unrecognized option '--none=1'",
		"--al=1":                  "[] option '--all' doesn't allow an argument",
		"--clu":                   "[] option '--cluster' requires an argument",
		"-aM":                     "[all] option requires an argument -- 'M'",
		"-aq":                     "[all] invalid option -- 'q'",
	} {
		if got := describe(table.Parse(strings.Fields(line))); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestParseLeadingLeavesTheRestAlone(t *testing.T) {
	got := describe(table.ParseLeading(strings.Fields("-a ls -l -- --mem")))
	if want := "[all] [ls -l -- --mem]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
