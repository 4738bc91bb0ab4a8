package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/getopt"
)

// An option is a row of a command's table of options.
type option struct {
	// name is the long one, and alias has other spellings of it, which spaces separate.
	name, alias string
	letter      byte
	// value names the option's value in the help, if it has one. In brackets it may be left out.
	value string
	// help says what the option does. Or it is one of the constants below.
	help string
}

const (
	// refused is for an option that is not modelled, and could change what is printed.
	refused = "refused"
	// ignored is for one that only adds messages, and is accepted with a note.
	ignored = "ignored"
	// always is for one that asks for what the stand-in does anyway.
	always = "always"
)

// A syntax describes the command line of a command.
type syntax struct {
	purpose string
	options []option
	// terse leaves the hint at --help out of the error for a wrong option.
	terse bool
}

// commonOptions are those of every command.
var commonOptions = []option{
	{name: "help", help: "print this list"},
	{name: "usage", help: "the same"},
	{name: "verbose", letter: 'v', help: ignored},
	{name: "version", letter: 'V', help: "print the release of Slurm that is followed"},
}

// given holds the options that a command was given, in their order.
type given []getopt.Given

func (g given) has(name string) bool {
	return slices.ContainsFunc(g, func(o getopt.Given) bool { return o.Name == name })
}

// last returns the value that an option was given last, or "".
func (g given) last(name string) string {
	for _, o := range slices.Backward(g) {
		if o.Name == name {
			return o.Value
		}
	}
	return ""
}

// all returns the items of all the lists that an option was given.
func (g given) all(name string) (items []string) {
	for _, o := range g {
		if o.Name == name {
			items = append(items, splitList(o.Value)...)
		}
	}
	return items
}

// withDefaults adds an option for each variable of the environment that is set, unless it
// was given. The pairs are a variable and an option.
func (g given) withDefaults(c *command.Call, pairs ...[2]string) given {
	for _, pair := range pairs {
		value := c.Getenv(pair[0])
		if value != "" && !g.has(pair[1]) {
			g = append(g, getopt.Given{Name: pair[1], Value: value, HasValue: true})
		}
	}
	return g
}

// parse reads the command line. Its error is an Exit of 0 after --help or --version.
func (s syntax) parse(c *command.Call) (options given, operands []string, err error) {
	all := slices.Concat(s.options, commonOptions)
	options, operands, err = getoptTable(all).Parse(c.Args)
	switch {
	case options.has("version"):
		c.Printf("%s\n", command.Version)
		return nil, nil, command.Exit(0)
	case options.has("help") || options.has("usage"):
		printHelp(c, s.purpose, all)
		return nil, nil, command.Exit(0)
	case err != nil && s.terse:
		c.Infof("%v", err)
		return nil, nil, command.Failed
	case err != nil:
		return nil, nil, c.BadUsage(err, 1)
	}
	for _, o := range all {
		switch {
		case !options.has(o.name):
		case o.help == refused:
			return nil, nil, command.Unsupported("--" + o.name)
		case o.help == ignored:
			c.Ignore("--" + o.name)
		}
	}
	return options, operands, nil
}

func getoptTable(options []option) (table getopt.Table) {
	for _, o := range options {
		arg := getopt.None
		if strings.HasPrefix(o.value, "[") {
			arg = getopt.Optional
		} else if o.value != "" {
			arg = getopt.Required
		}
		table = append(table, getopt.Option{Long: o.name, Short: o.letter, Arg: arg})
		for alias := range strings.FieldsSeq(o.alias) {
			table = append(table, getopt.Option{Long: alias, Arg: arg, Means: o.name})
		}
	}
	return table
}

func printHelp(c *command.Call, purpose string, options []option) {
	c.Printf("Usage: %s [OPTIONS]\n\n%s This is Gridstage's stand-in for Slurm.\n\n", c.Name, purpose)
	others := map[string][]string{}
	for _, o := range options {
		if o.help == refused || o.help == ignored || o.help == always {
			others[o.help] = append(others[o.help], "--"+o.name)
			continue
		}
		short := "   "
		if o.letter != 0 {
			short = "-" + string(o.letter) + ","
		}
		c.Printf("  %s %-26s %s\n", short, "--"+o.name+" "+o.value, o.help)
	}
	c.Printf("\nWithout effect: %s\n", strings.Join(slices.Concat(others[always], others[ignored]), " "))
	c.Printf("Refused: %s\n", cmp.Or(strings.Join(others[refused], " "), "none"))
}

// splitList returns the items of a list with commas, without the empty ones.
func splitList(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// hasFold reports whether a list has a word, in whichever case.
func hasFold(list []string, word string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, word) })
}

// admits reports whether a filter is empty or has the word.
func admits(filter []string, word string) bool { return len(filter) == 0 || hasFold(filter, word) }

// admitsAny is admits for a list with commas, such as a pending job's partitions.
func admitsAny(filter []string, list string) bool {
	return len(filter) == 0 || slices.ContainsFunc(splitList(list), func(word string) bool { return slices.Contains(filter, word) })
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
