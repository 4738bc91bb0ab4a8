package load

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// Log checks a request that has a workload and no scenario or platform, and returns
// the workload. Unlike a run, it does not need to know the size of the machine.
func Log(r Request, registry *actors.Registry) (*workload.Log, error) {
	root, _, err := r.resolve(&yamldoc.Node{Kind: yamldoc.Mapping, File: r.Workload})
	if err != nil {
		return nil, err
	}
	w, err := onlyLog(root)
	if err != nil || w == nil {
		return nil, cmp.Or(err, badinput.Errorf(r.Workload, 0, "the settings leave no workload file to read"))
	}
	logs := r.newLogs()
	logs.anySize = true
	if root.Get("platform") == nil {
		root, err = logs.impliedPlatform(root)
		if err != nil {
			return nil, err
		}
	}
	s, err := check(scenario.Document{Name: textfile.Stem(r.Workload), Root: root, ScanLog: logs.scanToRun}, registry)
	if err != nil {
		return nil, err
	}
	return s.Workloads[0].Log, nil
}

// logs scans the files of workloads, each once for a way of reading it.
type logs struct {
	request *Request
	scanned map[reading]*workload.Log
	notes   []string
	// anySize lets a log that does not state its machine have one as wide as its widest job.
	anySize bool
}

type reading struct {
	workload *yamldoc.Node
	options  workload.Options
}

func (r *Request) newLogs() *logs {
	return &logs{request: r, scanned: map[reading]*workload.Log{}}
}

// scanToRun reads a log that must have a job.
func (l *logs) scanToRun(w *scenario.Workload, options workload.Options) (*workload.Log, error) {
	key := reading{w.At(""), options}
	if log, done := l.scanned[key]; done {
		return log, nil
	}
	log, err := workload.Scan(textfile.In(l.request.dirOf(w.At("file")), w.File), options)
	if err == nil && w.Partitions && log.Jobs > 0 && log.Partitions == nil {
		err = badinput.Errorf(log.Name, 0, "no job names its partition, so partitions cannot become sites")
	}
	if err != nil && w.At("file").Line > 0 {
		return nil, w.At("file").Errorf("%v", err)
	} else if err != nil {
		return nil, err
	}
	l.scanned[key] = log
	return log, log.CheckNotEmpty()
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
	log, err := l.scanToRun(w, w.ReadOptions())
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
	case l.anySize:
		return oneSite(log.Widest), nil
	case log.IsWorkflow():
		l.notes = append(l.notes, log.Name+": it gets a node for each task, so that none waits for one; give a size with --nodes or --platform")
		return oneSite(log.Jobs), nil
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
