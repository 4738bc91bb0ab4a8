package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/getopt"
)

// An Option is a row of a command's table of options.
type Option struct {
	Name   string
	Letter byte
	// Value names the option's value in the help, if it has one. In brackets it may be left out.
	Value string
	// Help says what the option does. Or it is Refused, Ignored or Always.
	Help string
	// Means is set, and nothing else but Name, for another spelling of an option.
	Means string
}

const (
	// Refused is for an option that is not modelled, and could change the outcome.
	Refused = "refused"
	// Ignored is for one that cannot, and is accepted with a note.
	Ignored = "ignored"
	// Always is for one that asks for what the stand-in does anyway.
	Always = "always"
)

// These options mean the same in each command that has them. A table has them where Slurm's has.
var (
	UsageOption   = Option{Name: "usage", Help: "the same as --help"}
	VerboseOption = Option{Name: "verbose", Letter: 'v', Help: Ignored}
	VersionOption = Option{Name: "version", Letter: 'V', Help: "print the release of Slurm that is followed"}
	JSONOption    = Option{Name: "json", Help: Refused}
	YAMLOption    = Option{Name: "yaml", Help: Refused}
)

// A Syntax describes the command line of a command.
type Syntax struct {
	// Operands is what follows the options in the help's first line.
	Operands string
	Purpose  string
	// Options has all of the real command's, so that abbreviations mean the same.
	Options []Option
	// Terse leaves the hint at --help out of the error for a wrong option.
	Terse bool
}

// Table returns the options for package getopt.
func (s Syntax) Table() (table getopt.Table) {
	for _, o := range s.Options {
		value := o.Value
		if o.Means != "" {
			value = s.option(o.Means).Value
		}
		arg := getopt.None
		if strings.HasPrefix(value, "[") {
			arg = getopt.Optional
		} else if value != "" {
			arg = getopt.Required
		}
		table = append(table, getopt.Option{Long: o.Name, Short: o.Letter, Arg: arg, Means: o.Means})
	}
	return table
}

// option returns the one of a name, or the zero Option.
func (s Syntax) option(name string) Option {
	i := slices.IndexFunc(s.Options, func(o Option) bool { return o.Name == name })
	if i < 0 {
		return Option{}
	}
	return s.Options[i]
}

// Parse reads a command line on which options and other words may be mixed. It answers
// --help and --version, and deals with what is Refused or Ignored.
func (s Syntax) Parse(c *Call) (options Given, operands []string, err error) {
	options, operands, err = s.Table().Parse(c.Args)
	switch {
	case s.Answer(c, options):
		return nil, nil, Exit(0)
	case err != nil && s.Terse:
		c.Infof("%v", err)
		return nil, nil, Failed
	case err != nil:
		return nil, nil, c.BadUsage(err, 1)
	}
	return options, operands, s.Vet(c, options)
}

// Answer prints the help or the version, and reports whether either was asked for.
func (s Syntax) Answer(c *Call, options Given) bool {
	switch {
	case options.Has("version"):
		c.Printf("%s\n", Version)
	case options.Has("help") || options.Has("usage"):
		s.printHelp(c)
	default:
		return false
	}
	return true
}

// Vet fails for the first option that is Refused, and notes those that are Ignored.
func (s Syntax) Vet(c *Call, options Given) error {
	for _, o := range s.Options {
		switch {
		case !options.Has(o.Name):
		case o.Help == Refused:
			return Unsupported("--" + o.Name)
		case o.Help == Ignored && !options.Has("quiet"):
			c.Ignore("--" + o.Name)
		}
	}
	return nil
}

func (s Syntax) printHelp(c *Call) {
	usage := strings.TrimSpace(c.Name + " [OPTIONS] " + s.Operands)
	c.Printf("Usage: %s\n\n%s This is Gridstage's stand-in for Slurm.\n\n", usage, s.Purpose)
	others := map[string][]string{}
	for _, o := range s.Options {
		switch o.Help {
		case "":
		case Refused, Ignored, Always:
			others[o.Help] = append(others[o.Help], "--"+o.Name)
		default:
			letter := "   "
			if o.Letter != 0 {
				letter = "-" + string(o.Letter) + ","
			}
			c.Printf("  %s %-28s %s\n", letter, "--"+o.Name+" "+o.Value, o.Help)
		}
	}
	c.Printf("\nWithout effect: %s\n", cmp.Or(strings.Join(slices.Concat(others[Always], others[Ignored]), " "), "none"))
	c.Printf("Refused: %s\n", cmp.Or(strings.Join(others[Refused], " "), "none"))
}

// Given holds options in the order in which they were given.
type Given []getopt.Given

// Has reports whether an option is among them.
func (g Given) Has(name string) bool {
	return slices.ContainsFunc(g, func(o getopt.Given) bool { return o.Name == name })
}

// Last returns the value that an option was given last, or "".
func (g Given) Last(name string) string {
	for _, o := range slices.Backward(g) {
		if o.Name == name {
			return o.Value
		}
	}
	return ""
}

// Latest returns the one of some options that was given last, or "".
func (g Given) Latest(names ...string) string {
	for _, o := range slices.Backward(g) {
		if slices.Contains(names, o.Name) {
			return o.Name
		}
	}
	return ""
}

// Without returns the options but for those of some names.
func (g Given) Without(names ...string) Given {
	return slices.DeleteFunc(slices.Clone(g), func(o getopt.Given) bool { return slices.Contains(names, o.Name) })
}

// A Variable of the environment stands for an option.
type Variable struct{ Name, Option string }

// FromEnvironment returns the options that the variables which are set stand for.
func (s Syntax) FromEnvironment(c *Call, variables []Variable) (options Given) {
	for _, v := range variables {
		value, set := c.lookupEnv(v.Name)
		switch {
		case !set:
		case s.option(v.Option).Value != "":
			options = append(options, getopt.Given{Name: v.Option, Value: value, HasValue: value != ""})
		case switchesOn(value):
			options = append(options, getopt.Given{Name: v.Option})
		}
	}
	return options
}

// switchesOn reads the variable of an option that has no value: it is empty, a word for
// yes, or a number other than zero.
func switchesOn(value string) bool {
	isNumber := strings.Trim(value, "0123456789") == ""
	return value == "" || strings.EqualFold(value, "yes") || strings.EqualFold(value, "true") || isNumber && strings.Trim(value, "0") != ""
}
