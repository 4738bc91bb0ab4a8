// Package comparecmd holds the compare command, the flags that it shares with submit, and
// what classes does with folders.
package comparecmd

import (
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/compare"
)

// Flags say what is context in a result.
type Flags struct {
	rules       compare.Rules
	filters     []string
	maxInflated string
}

// Register adds the flags to a command.
func (f *Flags) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.rules.Preset, "preset", "", "start from the rules for a known `application`: freesurfer")
	flags.StringArrayVar(&f.rules.Exclude, "exclude", nil, "leave out the files and folders that match a `glob`; may be repeated")
	flags.StringArrayVar(&f.rules.Ignore, "ignore", nil, "leave out the lines of text that match a `regexp`; may be repeated")
	flags.StringArrayVar(&f.rules.Mask, "mask", nil, "leave out only the text that matches a `regexp`; may be repeated")
	flags.StringArrayVar(&f.filters, "filter", nil, "compare what a command prints for some files, as `GLOB=COMMAND`; may be repeated")
	flags.StringVar(&f.maxInflated, "max-inflated", "", "the `size` to which one file may unpack (default: 1GB plus 100 times its own)")
}

// Given reports whether any of the flags was set.
func (f *Flags) Given() bool {
	return f.rules.Preset != "" || f.maxInflated != "" || len(f.rules.Exclude)+len(f.rules.Ignore)+len(f.rules.Mask)+len(f.filters) > 0
}

// Parse returns the rules that the flags give.
func (f *Flags) Parse() (compare.Rules, error) {
	rules := f.rules
	for _, filter := range f.filters {
		files, line, found := strings.Cut(filter, "=")
		command, err := shlex.Split(line)
		if !found || err != nil {
			return rules, badinput.Errorf("--filter", 0, "%q is not GLOB=COMMAND with closed quotes, such as '*.h5=h5dump {}'", filter)
		}
		rules.Filters = append(rules.Filters, compare.Filter{Files: files, Command: command})
	}
	if f.maxInflated != "" {
		var size units.Bytes
		if err := size.UnmarshalText([]byte(f.maxInflated)); err != nil {
			return rules, badinput.Errorf("--max-inflated", 0, "%v", err)
		}
		rules.MaxInflated = int64(size)
		if size == 0 {
			return rules, badinput.Errorf("--max-inflated", 0, "give a size above 0")
		}
	}
	return rules, compare.Check(rules)
}

// Compare returns the compare command.
func Compare() *cobra.Command {
	var f Flags
	var digest, list, asJSON bool
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Say whether two files or folders hold the same result, and where they differ",
		Long: `Say whether two files or folders hold the same result, apart from timestamps, hosts,
paths and packing. The exit status is 0 if they do, 1 if they differ, and 2 if one cannot be read.`,
		Example: `  gridstage compare lyon/brain.nii.gz nancy/brain.nii.gz
  gridstage compare --preset freesurfer lyon/subject01 nancy/subject01
  gridstage compare --exclude '*.log' --ignore '^# host' --filter '*.h5=h5dump {}' a b`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case list:
				return nil
			case digest:
				return cobra.MinimumNArgs(1)(cmd, args)
			}
			return cobra.ExactArgs(2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			rules, err := f.Parse()
			switch {
			case err != nil:
				return err
			case list:
				return printIgnored(cmd, rules)
			case digest:
				return printDigests(cmd, args, rules)
			}
			return printDifferences(cmd, args[0], args[1], rules, asJSON)
		},
	}
	f.Register(cmd)
	cmd.Flags().BoolVar(&digest, "digest", false, "print the digest of each argument; equal results have equal digests")
	cmd.Flags().BoolVar(&list, "list", false, "list what would be ignored, and compare nothing")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the differences as a JSON array")
	cmd.MarkFlagsMutuallyExclusive("digest", "list", "json")
	return cmd
}

func printIgnored(cmd *cobra.Command, rules compare.Rules) error {
	lines, err := compare.Describe(rules)
	for _, line := range lines {
		terminal.Say(cmd.OutOrStdout(), "%s", line)
	}
	return err
}

func printDigests(cmd *cobra.Command, paths []string, rules compare.Rules) error {
	for _, path := range paths {
		digest, err := compare.Digest(cmd.Context(), path, rules)
		if err != nil {
			return err
		}
		terminal.Say(cmd.OutOrStdout(), "%s  %s", digest, path)
	}
	return nil
}

func printDifferences(cmd *cobra.Command, a, b string, rules compare.Rules, asJSON bool) error {
	found, err := compare.Diff(cmd.Context(), a, b, rules)
	if err != nil {
		// Status 1 must mean "different", so even an interruption is 2.
		return badinput.Wrap(err)
	}
	w := cmd.OutOrStdout()
	switch {
	case asJSON:
		err = badinput.Wrap(terminal.PrintJSON(w, append([]compare.Difference{}, found...)))
	case len(found) == 0:
		terminal.Say(w, "same")
	default:
		for _, d := range found {
			terminal.Say(w, "%s", d)
		}
	}
	if err == nil && len(found) > 0 {
		return app.ExitStatus(1)
	}
	return err
}
