package scenario

import (
	"cmp"
	"fmt"
	"slices"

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

// checkLogs reads the scenario's logs through, and checks what depends on their jobs.
func (s *Scenario) checkLogs(scan LogScanner) (err error) {
	for i := range s.Workloads {
		w := &s.Workloads[i]
		if w.Generate != nil {
			continue
		}
		if w.Log, err = scan(w, &cmp.Or(s.sitesByName[w.To], s.Sites[0]).Site); err != nil {
			return err
		}
		if err := cmp.Or(s.routePartitions(w.Log), w.checkLoad(w.Log.Span().Seconds())); err != nil {
			return err
		}
		for _, remark := range Remarks(w.Log) {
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

// routePartitions finds the site of each partition, by the name that a
// platform inferred from the log would give it.
func (s *Scenario) routePartitions(log *workload.Log) (err error) {
	names := platform.NewNamer()
	for _, p := range log.Partitions {
		to := p.Name
		if !IsScheduler(p) {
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

// IsScheduler reports whether the jobs of a partition go to a grid scheduler, and
// not to a site.
func IsScheduler(p *workload.Partition) bool { return p.Name == toMeta || p.Name == toKoala }

// Remarks lists what was skipped, approximated or ignored in a log.
func Remarks(log *workload.Log) (remarks []string) {
	for _, skip := range log.Skipped {
		remarks = append(remarks, skip.String())
	}
	return append(remarks, log.Notes...)
}
