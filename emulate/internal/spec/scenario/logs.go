package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// LogOptions holds the keys of a workload that say how to read its file.
type LogOptions struct {
	// Unit is what a job's width counts in a table: node or cpu.
	Unit workload.Unit `yaml:"unit"`
	// Partitions sends each job to the site that has the name of its partition.
	Partitions bool `yaml:"partitions"`
	// Decimal and Dates settle numbers such as 1,234 and dates such as 01/02/2024.
	Decimal workload.Decimal   `yaml:"decimal"`
	Dates   workload.DateOrder `yaml:"dates"`
}

// ScanLog reads the workload of a request that has no scenario.
func ScanLog(r Request) (*workload.Log, error) {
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
func (l *logs) scan(w *Workload, on *platform.Site) (*workload.Log, error) {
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
func (l *logs) scanToRun(w *Workload, on *platform.Site) (*workload.Log, error) {
	log, err := l.scan(w, on)
	if err != nil || log.Jobs > 0 {
		return log, err
	}
	lines := append([]string{"it has no job to run"}, remarks(log)...)
	return nil, badinput.Errorf(log.Name, 0, "%s", strings.Join(lines, "\n  "))
}

func remarks(log *workload.Log) (remarks []string) {
	for _, skip := range log.Skipped {
		remarks = append(remarks, skip.String())
	}
	return append(remarks, log.Notes...)
}

// onlyLog returns the workload of a scenario that has just one, from a file, or nil.
func onlyLog(root *yamldoc.Node) (*Workload, error) {
	var workloads []Workload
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

// isScheduler reports whether the jobs of a partition go to a grid scheduler, and
// not to a site.
func isScheduler(p *workload.Partition) bool { return p.Name == toMeta || p.Name == toKoala }

func (l *logs) machineOf(log *workload.Log) (any, error) {
	partitions := slices.DeleteFunc(slices.Clone(log.Partitions), isScheduler)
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

// scan reads the scenario's logs through, and checks what depends on their jobs.
func (s *Scenario) scan(l *logs) (err error) {
	s.Notes = append(s.Notes, l.notes...)
	for i := range s.Workloads {
		w := &s.Workloads[i]
		if w.Generate != nil {
			continue
		}
		if w.Log, err = l.scanToRun(w, &cmp.Or(s.sitesByName[w.To], s.Sites[0]).Site); err != nil {
			return err
		}
		if err := cmp.Or(s.routePartitions(w.Log), w.checkLoad(w.Log.Span().Seconds())); err != nil {
			return err
		}
		for _, remark := range remarks(w.Log) {
			s.Notes = append(s.Notes, w.Log.Name+": "+remark)
		}
		s.noteTooWide(w)
	}
	return s.CheckCancels(s.Feeds())
}

// noteTooWide warns of a log with jobs that no site has room for.
func (s *Scenario) noteTooWide(w *Workload) {
	site := s.sitesByName[w.To]
	if site == nil || w.Log.Partitions != nil {
		site = slices.MaxFunc(s.Sites, func(a, b *Site) int { return cmp.Compare(a.Computing().Len(), b.Computing().Len()) })
	}
	// A malleable job may start on fewer nodes, and a user's actor may split one.
	if room := site.Computing().Len(); w.Log.Widest > room && w.Malleable == nil && len(s.Actors) == 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("%s: its widest job needs %d nodes and the most that a site offers it is %d, so some jobs will be rejected",
			w.Log.Name, w.Log.Widest, room))
	}
}

// routePartitions finds the site of each partition, by the name that machineOf
// would give it.
func (s *Scenario) routePartitions(log *workload.Log) (err error) {
	names := platform.NewNamer()
	for _, p := range log.Partitions {
		to := p.Name
		if !isScheduler(p) {
			to = names.Name(to)
		}
		if p.To, err = s.destination(&yamldoc.Node{File: log.Name, Line: p.Line}, to); err != nil {
			return err
		}
	}
	return nil
}

// Skipped counts the rows of the scenario's logs that gave no job.
func (s *Scenario) Skipped() int {
	n := 0
	for _, w := range s.Workloads {
		if w.Log != nil {
			n += w.Log.SkippedRows()
		}
	}
	return n
}
