package runcmd

import (
	"errors"
	"os"
	"runtime/pprof"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
)

// startProfile writes a CPU profile to path, unless that is empty, until stop.
func startProfile(path string) (stop func(), err error) {
	if path == "" {
		return func() {}, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		pprof.StopCPUProfile()
		if err := file.Close(); err != nil {
			terminal.Say(os.Stderr, "gridstage: %v", err)
		}
	}, nil
}
