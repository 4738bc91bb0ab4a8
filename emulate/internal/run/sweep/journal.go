package sweep

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
)

// journalVersion is the version that is written. The records of version 1 do not
// say which program made them, and have the release in their identity.
const journalVersion = 2

// A record is one line of the journal: a point that has been run.
type record struct {
	Version int `json:"version"`
	// Identity, Program and Schedulers are those of the point's origin.
	Identity   string            `json:"identity"`
	Program    string            `json:"program,omitempty"`
	Schedulers map[string]string `json:"schedulers,omitempty"`
	// WorkerRelease is set if a worker of another release ran the point.
	WorkerRelease string `json:"worker_release,omitempty"`

	Summary json.RawMessage `json:"summary,omitempty"`
	Error   string          `json:"error,omitempty"`
}

// whyStale completes the sentence "The point runs again because ...". It returns
// nothing if the record's result holds for a point of that origin.
func (r *record) whyStale(now *origin, onGrid bool) string {
	switch {
	case r.Version == 1:
		return "the results are those of an earlier release"
	case r.Program != now.program:
		return "the program has changed"
	case r.WorkerRelease != "" && !onGrid:
		return "the results are those of a worker of release " + r.WorkerRelease
	}
	for _, files := range []map[string]string{now.schedulers, r.Schedulers} {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if r.Schedulers[name] != now.schedulers[name] {
				return "the scheduler's file " + name + " has changed"
			}
		}
	}
	return ""
}

// openJournal gives the points the results that the folder has for them, and
// returns the journal, locked and ready for more. Force discards those results.
func (p *Plan) openJournal(o *Options) (*os.File, error) {
	dir := o.Out
	if _, err := os.Stat(filepath.Join(dir, results.SummaryFile)); err == nil {
		return nil, badinput.Errorf(dir, 0, "it holds the results of a single run; give another --out")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, badinput.Wrap(err)
	}
	file, err := os.OpenFile(filepath.Join(dir, JournalFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	kept := 0
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		err = badinput.Errorf(dir, 0, "another sweep is running in this folder")
	} else if !o.Force {
		kept, err = p.resume(file, o)
	}
	if err == nil {
		err = file.Truncate(int64(kept))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// resume reads the journal, and returns the length of its whole lines. A kill
// may have cut the last.
func (p *Plan) resume(file *os.File, o *Options) (int, error) {
	data, err := io.ReadAll(file)
	if err != nil {
		return 0, err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	points, stale, number := p.pointsByIdentity(), map[*Point]string{}, 0
	for line := range bytes.Lines(data) {
		number++
		var r record
		if err := json.Unmarshal(line, &r); err != nil || r.Version < 1 || r.Version > journalVersion {
			return 0, badinput.Errorf(file.Name(), number, "this release cannot read the record; give another --out, or --force to start again")
		}
		if r.Error != "" {
			continue // it is tried again
		}
		matching := points(r.Identity)
		if matching == nil {
			return 0, badinput.Errorf(o.Out, 0,
				"it holds results of other settings, files or another release; give another --out, or --force to replace them")
		}
		for _, point := range matching {
			stale[point] = r.whyStale(point.origin, o.Grid != nil)
			if stale[point] == "" {
				point.result = r
			}
		}
	}
	sayStale(stale, o)
	p.sayUnseen(o)
	return len(data), nil
}

// pointsByIdentity returns a function that finds the points of a record of any version.
func (p *Plan) pointsByIdentity() func(identity string) []*Point {
	combinations := map[string][][]*Point{}
	for repetitions := range slices.Chunk(p.Points, p.Repeat) {
		origin := repetitions[0].origin
		for _, hash := range append([]string{origin.settings}, origin.inVersion1...) {
			combinations[hash] = append(combinations[hash], repetitions)
		}
	}
	return func(identity string) (points []*Point) {
		hash, digits, _ := strings.Cut(identity, "/")
		seed, err := strconv.ParseUint(digits, 10, 64)
		for _, repetitions := range combinations[hash] {
			if i := seed - repetitions[0].Seed; err == nil && i < uint64(len(repetitions)) {
				points = append(points, repetitions[i])
			}
		}
		return points
	}
}

// sayStale tells why points that have a record run again.
func sayStale(stale map[*Point]string, o *Options) {
	counts := map[string]int{}
	for point, why := range stale {
		if point.result.Summary == nil {
			counts[why]++
		}
	}
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		o.Warn("running " + units.Count(counts[why], "point") + " again, because " + why)
	}
}

// sayUnseen names the schedulers whose earlier results are taken on trust.
func (p *Plan) sayUnseen(o *Options) {
	var names []string
	for _, point := range p.Points {
		if point.result.Summary != nil {
			names = append(names, point.origin.unseen...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		o.Warn("the code of scheduler " + name + " is in no file that the sweep knows; if it has changed, give --force")
	}
}
