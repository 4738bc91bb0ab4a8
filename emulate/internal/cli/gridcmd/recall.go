package gridcmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
)

// recall gives a request that names no scenario the one that the grid in dir had last,
// and the settings that it does not replace. It returns all the settings, to remember.
func recall(cmd *cobra.Command, dir string, request *load.Request) (texts []string, err error) {
	given := request.Settings
	if request.Scenario == "" && request.Workload == "" && request.Policy == "" {
		request.Scenario = server.LastScenario(dir)
		if texts, err = server.LastSettings(dir); err != nil {
			return nil, err
		}
		texts = slices.DeleteFunc(texts, func(text string) bool {
			return slices.ContainsFunc(given, func(s yamldoc.Setting) bool { return strings.HasPrefix(text, strings.Join(s.Path, ".")+"=") })
		})
		remembered, err := yamldoc.ParseSettings("the remembered --set", texts)
		if err != nil {
			return nil, err
		}
		request.Settings = slices.Concat(remembered, given)
	}
	for _, text := range texts {
		terminal.Say(cmd.ErrOrStderr(), "keeping --set %s; name the scenario to drop it", terminal.ShellWord(text))
	}
	for _, setting := range given {
		// As JSON, any value reads back as it was.
		value, err := setting.Value.MarshalJSON()
		if err != nil {
			return nil, err
		}
		texts = append(texts, strings.Join(setting.Path, ".")+"="+string(value))
	}
	return texts, nil
}
