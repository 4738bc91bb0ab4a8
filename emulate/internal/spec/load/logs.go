package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// Log reads the workload of a request that has no scenario.
func Log(r Request) (*workload.Log, error) {
	root, _, err := r.resolve(&yamldoc.Node{Kind: yamldoc.Mapping})
	if err != nil {
		return nil, err
	}
	w, err := onlyLog(root)
	if err != nil || w == nil {
		return nil, cmp.Or(err, badinput.Errorf(r.Workload, 0, "the settings leave no workload file to read"))
	}
	return r.newLogs().scan(w, &platform.Site{})
}

// logs scans the files of workloads, each once.
type logs struct {
	request *Request
	scanned map[*yamldoc.Node]*workload.Log
	notes   []string
}

func (r *Request) newLogs() *logs {
	return &logs{request: r, scanned: map[*yamldoc.Node]*workload.Log{}}
}

// scan times on a site's nodes the work that our model cannot take as it is.
func (l *logs) scan(w *scenario.Workload, on *platform.Site) (*workload.Log, error) {
	if log := l.scanned[w.At("")]; log != nil {
		return log, nil
	}
	log, err := workload.Scan(textfile.In(l.request.dirOf(w.At("file")), w.File), workload.Options{
		Limit: w.Limit, Unit: w.Unit, Partitions: w.Partitions, Decimal: w.Decimal, Dates: w.Dates,
		Speed: float64(on.Speed), Bandwidth: float64(on.Bandwidth),
	})
	if err == nil && w.Partitions && log.Jobs > 0 && log.Partitions == nil {
		err = badinput.Errorf(log.Name, 0, "no job names its partition, so partitions cannot become sites")
	}
	if err != nil && w.At("file").Line > 0 {
		err = w.At("file").Errorf("%v", err)
	}
	l.scanned[w.At("")] = log
	return log, err
}

// scanToRun is scan for a log that must have a job.
func (l *logs) scanToRun(w *scenario.Workload, on *platform.Site) (*workload.Log, error) {
	log, err := l.scan(w, on)
	if err != nil || log.Jobs > 0 {
		return log, err
	}
	lines := append([]string{"it has no job to run"}, scenario.Remarks(log)...)
	return nil, badinput.Errorf(log.Name, 0, "%s", strings.Join(lines, "\n  "))
}

// onlyLog returns the workload of a scenario that has just one, from a file, or nil.
func onlyLog(root *yamldoc.Node) (*scenario.Workload, error) {
	var workloads []scenario.Workload
	if n := root.Get("workloads"); n != nil {
		if err := yamldoc.Decode(n, &workloads); err != nil {
			return nil, err
		}
	}
	if len(workloads) != 1 || workloads[0].File == "" {
		return nil, nil
	}
	return &workloads[0], nil
}

// impliedPlatform gives a scenario that is only a log the machine that the log
// was taken on.
func (l *logs) impliedPlatform(root *yamldoc.Node) (*yamldoc.Node, error) {
	w, err := onlyLog(root)
	if w == nil {
		return root, err
	}
	log, err := l.scanToRun(w, &platform.Site{})
	if err != nil {
		return nil, err
	}
	machine, err := l.machineOf(log)
	if err != nil {
		return nil, err
	}
	return root.With([]string{"platform"}, yamldoc.From(log.Name, machine))
}

func (l *logs) machineOf(log *workload.Log) (any, error) {
	partitions := slices.DeleteFunc(slices.Clone(log.Partitions), scenario.IsScheduler)
	switch {
	case len(partitions) > 0:
	case log.Nodes > 0:
		return oneSite(log.Nodes), nil
	case !log.HasStarts:
		statement := map[string]string{"swf": " (MaxProcs or MaxNodes)", "batsim": " (nb_res)"}[log.Format]
		return nil, badinput.Errorf(log.Name, 0,
			"the log does not state the size of its machine%s, and its widest job needs %d nodes; give --nodes or --platform", statement, log.Widest)
	}
	peaks, err := log.Peaks()
	if err != nil {
		return nil, err
	}
	if len(partitions) == 0 {
		l.notes = append(l.notes, fmt.Sprintf(
			"%s: the log does not state the size of its machine, so it gets the most nodes that its jobs held at once, %d (the widest job needs %d); "+
				"give the true size with --nodes or --platform", log.Name, peaks[""], log.Widest))
		return oneSite(peaks[""]), nil
	}
	l.notes = append(l.notes, log.Name+": the log does not state the sizes of its sites, so each gets the most nodes that its jobs held at once; "+
		"give the true sizes with --platform")
	var sites []any
	names := platform.NewNamer()
	for _, p := range partitions {
		sites = append(sites, map[string]any{"name": names.Name(p.Name), "nodes": peaks[p.Name]})
	}
	return map[string]any{"sites": sites}, nil
}
