package replay

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// earlierFile holds the trace of a run that is being resumed, until the new trace has
// all of it. A kill in that time leaves both.
const earlierFile = ".earlier.gst"

// An Unfinished is the record that a run has left in its folder.
type Unfinished struct {
	// Path is that of the trace. It is empty if the run has recorded nothing.
	Path string
	// Messages counts those that can be read, and End is the time of the last.
	Messages int64
	End      protocol.Time

	dir    string
	header trace.Header
}

// FindUnfinished returns the longest record in a run's folder. A record ends at the
// first damage, as after a power failure, since what follows can be played again.
func FindUnfinished(dir string) *Unfinished {
	longest := &Unfinished{dir: dir}
	for _, name := range []string{earlierFile, results.TraceFile} {
		reader, err := trace.Open(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		u := &Unfinished{Path: reader.Path(), dir: dir, header: reader.Header}
		for e, err := range reader.Messages(0) {
			if err == nil {
				u.Messages, u.End = u.Messages+1, e.Time
			}
		}
		reader.Close()
		if longest.Path == "" || u.Messages > longest.Messages {
			longest = u
		}
	}
	return longest
}

// ForgetUnfinished removes what a resumed run has left in a folder beside its results.
func ForgetUnfinished(dir string) error { return removeIfThere(filepath.Join(dir, earlierFile)) }

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Check returns bad input unless a run of s can go on from the record.
func (u *Unfinished) Check(s *scenario.Scenario) error {
	text, err := s.Text()
	if err != nil {
		return err
	}
	changes := slices.DeleteFunc(diffSettings(u.header.Scenario, text), func(line string) bool { return strings.HasPrefix(line, "speed: ") })
	switch {
	case trace.InUse(filepath.Join(u.dir, results.TraceFile)):
		return badinput.Errorf(u.dir, 0, "its run is still going on")
	case u.header.Revision != trace.Revision:
		return badinput.Errorf(u.dir, 0, "its run was begun by release %s, whose actors exchanged other messages; begin again with --force in place of --resume",
			u.header.Release)
	case len(changes) > 0:
		return badinput.Errorf(u.dir, 0, "its run had other settings; to keep those, give only --resume and --out:\n  %s", strings.Join(changes, "\n  "))
	}
	return nil
}

// Resume is engine.Run into the record's folder, after Check. The past is played again
// at full speed, with the real workloads and outside schedulers, and must be as recorded.
// The error is a *Difference if it is not.
func (u *Unfinished) Resume(ctx context.Context, s *scenario.Scenario, o engine.Options) (*engine.Result, error) {
	earlier := filepath.Join(u.dir, earlierFile)
	if err := os.Rename(u.Path, earlier); err != nil {
		return nil, err
	}
	reader, err := trace.Open(earlier)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if err := results.Prepare(u.dir, true); err != nil {
		return nil, err
	}
	pull, stop := iter.Pull2(reader.Messages(0))
	defer stop()
	check := &resumedPast{pull: pull, left: u.Messages}
	o.Out, o.Trace, o.PacedFrom, o.Observers = u.dir, true, u.End, append(slices.Clip(o.Observers), check)
	result, err := engine.Run(ctx, s, o)
	if err == nil && check.left > 0 {
		err = check.next(nil)
	}
	if check.left == 0 {
		return result, errors.Join(err, os.Remove(earlier))
	}
	// The record is still the longer. Without a summary, the results count as unwritten.
	return nil, errors.Join(err, removeIfThere(filepath.Join(u.dir, results.SummaryFile)), os.Rename(earlier, filepath.Join(u.dir, results.TraceFile)))
}

// resumedPast observes a run, whose first messages must be those of a record.
type resumedPast struct {
	pull func() (*protocol.Envelope, error, bool)
	left int64
	past past
}

func (p *resumedPast) Observe(step []protocol.Envelope) error {
	for i := 0; i < len(step) && p.left > 0; i++ {
		if err := p.next(&step[i]); err != nil {
			return err
		}
	}
	return nil
}

// next compares the next recorded message with one of the run, or with none.
func (p *resumedPast) next(is *protocol.Envelope) error {
	was, err, _ := p.pull()
	if err != nil {
		return err
	}
	if !same(was, is) {
		return p.past.difference([2]string{"recorded", "resumed"}, was, is)
	}
	p.past.add(was)
	p.left--
	return nil
}
