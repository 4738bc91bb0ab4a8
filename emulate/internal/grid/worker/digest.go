package worker

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/compare"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
)

// digest identifies the content of the part's outputs, or of what it printed if
// it declares none. It works on a copy made as fetch makes one, in which links
// are followed, so that it agrees with `gridstage compare` on the fetched files.
func (p *part) digest() (string, error) {
	dir, err := os.MkdirTemp(p.dir, "compared-")
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	if len(p.task.Command.Outputs) > 0 {
		err = p.copyOutputs(root)
	} else {
		err = p.copyStdout(root)
	}
	if err != nil {
		return "", err
	}
	rules := p.task.Rules
	rules.Filters = slices.Clone(rules.Filters)
	for i := range rules.Filters {
		rules.Filters[i].Command = p.confine(rules.Filters[i].Command)
	}
	return compare.Digest(p.stopping, dir, rules)
}

func (p *part) copyOutputs(to *os.Root) error {
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() {
		_, _, err := p.packOutputs(w)
		w.CloseWithError(err)
	}()
	_, err := bundle.Unpack(r, to, bundle.Options{})
	return err
}

func (p *part) copyStdout(to *os.Root) error {
	f, err := to.Create("stdout")
	if err != nil {
		return err
	}
	_, err = io.Copy(f, io.NewSectionReader(p.stdout.Load(), 0, math.MaxInt64))
	return errors.Join(err, f.Close())
}

// confine makes a filter, which is the user's code as much as the job is, run
// inside the wrapper and see nothing of the worker's own environment.
func (p *part) confine(filter []string) []string {
	return slices.Concat([]string{"/usr/bin/env", "-i", "PATH=" + pathIn(p.environment())}, p.worker.Wrap, filter)
}
