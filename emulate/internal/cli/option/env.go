package option

import (
	"os"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// CompleteEnv gives each bare KEY the value that it has here, which so stays out
// of the command line.
func CompleteEnv(pairs []string) ([]string, error) {
	for i, pair := range pairs {
		if value, set := os.LookupEnv(pair); set {
			pairs[i] = pair + "=" + value
		}
	}
	if err := api.CheckEnv(pairs); err != nil {
		return nil, badinput.Errorf("--env", 0, "%v, nor a KEY that is set here", err)
	}
	return pairs, nil
}
