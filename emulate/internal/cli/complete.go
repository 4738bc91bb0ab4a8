package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/spec/schema"
)

// completeFlags teaches the shell the values of the flags that many commands
// share, for cmd and all below it.
func completeFlags(a *app.App, cmd *cobra.Command) {
	words := func(words ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	}
	setting := func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeSetting(a, typed)
	}
	values := func(directive cobra.ShellCompDirective, path ...string) cobra.CompletionFunc {
		return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return schema.Scenario(a.Registry).At(path...).Examples, directive
		}
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"policy":    values(cobra.ShellCompDirectiveNoFileComp, "batch", "policy"),
		"platform":  values(cobra.ShellCompDirectiveDefault, "platform"),
		"processes": words("each", "1"),
		"unit":      words("node", "cpu"),
		"preset":    words("freesurfer"),
		"speed":     words("max"),
		"log-level": words("debug", "info", "warn", "error"),
		"set":       setting,
		"vary":      setting,
	} {
		// This fails where cmd lacks the flag, or completes it in its own way.
		_ = cmd.RegisterFlagCompletionFunc(flag, complete)
	}
	for _, child := range cmd.Commands() {
		completeFlags(a, child)
	}
}

// completeSetting completes KEY=VALUE by one part of the key, or by a value.
func completeSetting(a *app.App, typed string) ([]string, cobra.ShellCompDirective) {
	key, _, hasValue := strings.Cut(typed, "=")
	path, root := strings.Split(key, "."), schema.Scenario(a.Registry)
	stem := typed[:strings.LastIndexAny(typed, ".=,")+1]
	directive := cobra.ShellCompDirectiveNoFileComp
	var choices []string
	if s := root.At(path...); s != nil && hasValue {
		for _, value := range s.Examples {
			choices = append(choices, stem+value)
		}
	} else if parent := root.At(path[:len(path)-1]...); parent != nil && !hasValue {
		directive |= cobra.ShellCompDirectiveNoSpace
		for _, name := range parent.Keys() {
			s := parent.At(name)
			if s.Properties != nil || s.Items != nil {
				choices = append(choices, stem+name+".")
			} else {
				choices = append(choices, stem+name+"=")
			}
		}
	}
	return slices.DeleteFunc(choices, func(c string) bool { return !strings.HasPrefix(c, typed) }), directive
}
