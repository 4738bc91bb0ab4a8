package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
)

// The files of an output folder.
const (
	JobsFile        = "jobs.csv"
	AllocationsFile = "allocations.csv"
	SitesFile       = "sites.csv"
	NodeGroupsFile  = "node_groups.csv"
	IterationsFile  = "iterations.csv"
	ClassesFile     = "classes.csv"
	PairsFile       = "pairs.csv"
	DoubtsFile      = "doubts.csv"
	SummaryFile     = "summary.json"
	RuntimeFile     = "runtime.json"
	TraceFile       = trace.File
	ReportFile      = "report.html"
)

// The tables in a sweep's folder.
const (
	SweepFile     = "sweep.csv"
	IntervalsFile = "intervals.csv"
)

var files = []string{
	JobsFile, AllocationsFile, SitesFile, NodeGroupsFile, IterationsFile, ClassesFile, PairsFile, DoubtsFile,
	SummaryFile, RuntimeFile, TraceFile, ReportFile,
}

// Prepare makes dir ready for one run's results. It refuses a folder that has
// those of another, unless force is set: then it removes them, and only them.
func Prepare(dir string, force bool) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return badinput.Wrap(err)
	}
	taken := badinput.Errorf(dir, 0, "it holds the results of an earlier run; give another --out, or --force to replace them")
	for _, name := range files {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if !force {
			return taken
		}
		if err := os.Remove(path); err != nil {
			return badinput.Wrap(err)
		}
	}
	// Of two runs that got this far together, one makes the file.
	claim, err := os.OpenFile(filepath.Join(dir, JobsFile), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return taken
	} else if err != nil {
		return badinput.Wrap(err)
	}
	return claim.Close()
}

// Replaces reports whether a run into dir would replace the file at path.
func Replaces(dir, path string) bool {
	file, _ := os.Stat(path) // nil is the same as no file
	return slices.ContainsFunc(files, func(name string) bool {
		result, err := os.Stat(filepath.Join(dir, name))
		return err == nil && os.SameFile(file, result)
	})
}

// Fresh makes and returns the first of runs/NAME-1, runs/NAME-2 and so on that
// does not exist.
func Fresh(name string) (string, error) {
	const parent = "runs"
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", badinput.Wrap(err)
	}
	for n := 1; ; n++ {
		dir := filepath.Join(parent, fmt.Sprintf("%s-%d", name, n))
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, badinput.Wrap(err)
		}
	}
}

// ParseSummary reads the summary.json at path from its bytes. It refuses one of a
// later version, whose figures may mean something else.
func ParseSummary(path string, data []byte) (*Summary, error) {
	// The version is read first, since a later one may give a field another type.
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err == nil && head.Version > SummaryVersion {
		return nil, badinput.Errorf(path, 0, "it has version %d, and this release reads up to version %d; use a newer Gridstage", head.Version, SummaryVersion)
	}
	summary := new(Summary)
	if err := json.Unmarshal(data, summary); err != nil {
		return nil, badinput.Errorf(path, 0, "%v; the file must be as Gridstage wrote it", err)
	}
	return summary, nil
}

// ReadSummary reads the summary of the run whose results are in dir.
func ReadSummary(dir string) (*Summary, error) {
	path := filepath.Join(dir, SummaryFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	return ParseSummary(path, data)
}

// WriteJSON writes a value as an indented file.
func WriteJSON(dir, name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), append(data, '\n'), 0o666)
}
