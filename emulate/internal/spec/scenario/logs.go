package scenario

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
	"github.com/gridstage/gridstage/protocol"
)

// LogOptions holds the keys of a workload that say how to read its file, and which
// of its jobs to take.
type LogOptions struct {
	// Unit is what a job's width counts in a table: node or cpu.
	Unit workload.Unit `yaml:"unit"`
	// Partitions sends each job to the site that has the name of its partition.
	Partitions bool `yaml:"partitions"`
	// Decimal and Dates settle numbers such as 1,234 and dates such as 01/02/2024.
	Decimal workload.Decimal   `yaml:"decimal"`
	Dates   workload.DateOrder `yaml:"dates"`
	// Transfers makes each task of a workflow stage its files in and out.
	Transfers bool `yaml:"transfers"`
	// Storage is the site from which each task of a workflow fetches its input files.
	Storage string `yaml:"storage"`

	// These are the steps of a workload.Selection.
	Keep     *workload.Filter `yaml:"keep"`
	Drop     *workload.Filter `yaml:"drop"`
	Move     *workload.Move   `yaml:"move"`
	From     *workload.Moment `yaml:"from"`
	Until    *workload.Moment `yaml:"until"`
	Resample string           `yaml:"resample"`
}

// The values of resample. The second lets a sweep vary it.
const (
	resampleWeeks = "weeks"
	resampleNone  = "none"
)

// selects reports whether any key leaves out jobs of the log, or moves them.
func (o *LogOptions) selects() bool {
	return o.Keep != nil || o.Drop != nil || o.Move != nil || o.From != nil || o.Until != nil || o.Resample == resampleWeeks
}

func (w *Workload) checkLogOptions() error {
	for _, key := range yamldoc.Keys[LogOptions]() {
		if w.Generate != nil && w.Has(key) {
			return w.At(key).Errorf("%s says how to read a file, and this workload is generated; leave it out", key)
		}
	}
	if err := cmp.Or(checkFilter(w.At("keep"), w.Keep), checkFilter(w.At("drop"), w.Drop), w.checkMove()); err != nil {
		return err
	}
	return oneOf(w.At("resample"), "way to resample", cmp.Or(w.Resample, resampleNone), resampleWeeks, resampleNone)
}

func (w *Workload) checkMove() error {
	switch {
	case w.Move == nil:
		return nil
	case w.Move.To == "":
		return w.At("move").Errorf("move needs the partition to move jobs to, as in {min_gpus: 1, to: gpu}")
	case w.Partitions:
		return w.At("move").Errorf("move is between the partitions of one site, and with partitions: true each is a site of its own")
	}
	return checkFilter(w.At("move"), &w.Move.Filter)
}

// checkMoveTarget refuses a move to a partition that the sites lack.
func (s *Scenario) checkMoveTarget(w *Workload) error {
	if w.Move == nil {
		return nil
	}
	return checkPartitions(w.At("move").At("to"), w.Move.To, s.sitesOf(w))
}

func checkFilter(n *yamldoc.Node, f *workload.Filter) error {
	switch {
	case f == nil:
	case len(n.Keys) == 0:
		return n.Errorf("the filter has no condition; give one such as {users: [ann]} or {max_width: 64}")
	case min(f.MinWidth, f.MaxWidth, f.MinGPUs) < 0:
		return n.Errorf("a width or a number of GPUs cannot be negative")
	case f.MaxWidth > 0 && f.MaxWidth < f.MinWidth, f.MaxRuntime > 0 && f.MaxRuntime < f.MinRuntime:
		return n.Errorf("a maximum of the filter is below its minimum, so it matches no job")
	}
	return nil
}

// ReadOptions returns how to read the workload's file for a site of whole nodes with
// the default speed and bandwidth.
func (w *Workload) ReadOptions() workload.Options {
	o := workload.Options{
		Unit: w.Unit, Partitions: w.Partitions, Decimal: w.Decimal, Dates: w.Dates, Transfers: w.Transfers, Fetch: w.Storage != "",
		Speed: float64(platform.DefaultSpeed), Bandwidth: float64(platform.DefaultLocalArea),
	}
	if !w.selects() {
		o.Limit = w.Limit
	}
	return o
}

// sitesOf returns the sites at which a workload's jobs may run.
func (s *Scenario) sitesOf(w *Workload) []*Site {
	site := s.sitesByName[w.To]
	if site == nil || w.Partitions || w.Log != nil && w.Log.Partitions != nil {
		return s.Sites
	}
	return []*Site{site}
}

// hasCores reports whether the platform says how many cores each node of a site has.
func (s *Site) hasCores() bool {
	return s.Cluster != nil && !slices.ContainsFunc(s.Cluster.Groups, func(g protocol.NodeGroup) bool { return g.Cores == 0 })
}

// checkLogs reads the scenario's logs through, and checks what depends on their jobs.
func (s *Scenario) checkLogs(scan LogScanner) error {
	for i := range s.Workloads {
		w := &s.Workloads[i]
		if w.Generate != nil {
			continue
		}
		if err := s.checkMoveTarget(w); err != nil {
			return err
		}
		if err := s.readLog(w, scan); err != nil {
			return err
		}
		if err := cmp.Or(s.routePartitions(w.Log), w.checkLoad(w.Log.Span().Seconds())); err != nil {
			return err
		}
		s.learnFrom(w)
		w.Log.Notes = append(w.Log.Notes, s.notesOn(w)...)
		for _, remark := range w.Log.Remarks() {
			s.Notes = append(s.Notes, w.Log.Name+": "+remark)
		}
		if err := s.noteMisfits(w); err != nil {
			return err
		}
	}
	return s.CheckCancels(s.Feeds())
}

// readLog sets the workload's Log to the selected jobs, as the sites can take them.
func (s *Scenario) readLog(w *Workload, scan LogScanner) error {
	sites, on := s.sitesOf(w), cmp.Or(s.sitesByName[w.To], s.Sites[0])
	options := w.ReadOptions()
	options.Speed, options.Bandwidth = float64(on.Speed), float64(on.Bandwidth)
	// KOALA claims whole nodes.
	options.Shared = w.To != toKoala && !slices.ContainsFunc(sites, func(site *Site) bool { return !site.hasCores() })
	options.Slurm = !slices.ContainsFunc(sites, func(site *Site) bool { return site.Batch.Policy != SlurmPolicy })
	if options.Shared && options.Unit == workload.UnitCPU {
		options.Unit = ""
		s.note(w.At("unit"), "the unit is ignored, since the sites have cores, and each job takes those that it asked for")
	}
	whole, err := scan(w, options)
	if err != nil {
		return err
	}
	if (w.Transfers || w.Storage != "") && !whole.IsWorkflow() {
		return w.At("file").Errorf("transfers and storage are for a workflow, and %s is none; give a log's jobs inputs", whole.Name)
	}
	selection := workload.Selection{Keep: w.Keep, Drop: w.Drop, Move: w.Move, From: w.From, Until: w.Until}
	if w.selects() {
		selection.Limit = w.Limit
	}
	if w.Resample == resampleWeeks {
		selection.Resample = func() *rand.Rand { return seed.Rand(s.Seed, "resample "+w.Name) }
	}
	w.Log, err = whole.Select(selection)
	if err == nil {
		err = w.Log.CheckNotEmpty()
	}
	if badinput.Is(err) && w.At("file").Line > 0 {
		return w.At("file").Errorf("%v", err)
	}
	return err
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
		p.To, err = s.destination(&yamldoc.Node{File: log.Name, Line: p.Line}, to)
		if err != nil && slices.Contains(partitionNames(s.Sites), p.Name) {
			return badinput.Errorf(log.Name, p.Line, "%q is a partition of the platform and no site; "+
				"leave out --partitions, or the workload's key partitions, and its jobs go to that partition", p.Name)
		}
		if err != nil {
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

// partitionsToMatch returns the partitions of a workload's sites, if its log's own
// count only where they are among them. It returns nil for any other workload.
func (s *Scenario) partitionsToMatch(w *Workload) []string {
	if w.Log == nil || !w.Log.NumbersPartitions() {
		return nil
	}
	names := partitionNames(s.sitesOf(w))
	if names != nil && w.Move != nil {
		names = append(names, w.Move.To) // it may list several
	}
	return names
}

// withinPartitions returns terms without their partition, if there are partitions and it is none of them.
func withinPartitions(terms *protocol.Terms, partitions []string) *protocol.Terms {
	if terms == nil || partitions == nil || slices.Contains(partitions, terms.Partition) {
		return terms
	}
	return &protocol.Terms{User: terms.User, Account: terms.Account, QOS: terms.QOS}
}
