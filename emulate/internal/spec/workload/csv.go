package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// The keys of the columns of a plain table, the preferred first. Among them are
// those of Batsim's jobs.csv, and so of ours.
var (
	idColumns        = []string{"id", "jobid", "job", "jobnumber"}
	submitColumns    = []string{"submit", "submittime", "submissiontime", "submission", "submitted", "subtime", "arrival", "arrivaltime"}
	startColumns     = []string{"start", "starttime", "startingtime", "started"}
	endColumns       = []string{"end", "endtime", "finish", "finishtime", "ended"}
	runtimeColumns   = []string{"runtime", "duration", "executiontime", "elapsed"}
	flopColumns      = []string{"flop"}
	walltimeColumns  = []string{"walltime", "timelimit", "requestedtime", "reqtime"}
	nodeColumns      = []string{"nodes", "nnodes", "numnodes", "nodecount", "width", "res", "requestednumberofresources"}
	cpuColumns       = []string{"cpus", "ncpus", "numcpus", "cores", "procs", "nprocs", "processors"}
	partitionColumns = []string{"to", "site", "partition", "cluster"}
)

func isCSVColumn(key string) bool {
	return slices.ContainsFunc([][]string{
		idColumns, submitColumns, startColumns, endColumns, runtimeColumns, flopColumns, walltimeColumns, nodeColumns, cpuColumns, partitionColumns,
	}, func(keys []string) bool { return slices.Contains(keys, key) })
}

// csvTable is a table of jobs that a person or a spreadsheet wrote.
type csvTable struct {
	*table
	id, submit, start, end, runtime, flop, walltime, width, partition int

	row int
	// firstSubmit is the line that has settled whether times are dates.
	firstSubmit int
	// notDays is set once a submit time has been no spreadsheet's number of a day.
	notDays bool
}

func (l *layout) readCSV(text *lines, p *pass) error {
	t := &csvTable{table: newTable(l, p)}
	if err := t.findColumns(); err != nil {
		return err
	}
	return t.rows(text, func() error {
		t.row++
		e, skip := t.parse()
		switch {
		case t.err != nil:
			return t.err
		case skip != "":
			t.skip(t.line, skip)
			return nil
		}
		return t.job(&e)
	})
}

func (t *csvTable) findColumns() error {
	t.id, t.submit, t.walltime = t.find(idColumns...), t.find(submitColumns...), t.find(walltimeColumns...)
	t.runtime, t.flop, t.start, t.end = t.find(runtimeColumns...), t.find(flopColumns...), t.find(startColumns...), absent
	if t.runtime == absent && t.start != absent {
		t.end = t.find(endColumns...)
	}
	t.width = t.find(map[Unit][]string{"": slices.Concat(nodeColumns, cpuColumns), UnitNode: nodeColumns, UnitCPU: cpuColumns}[t.Unit]...)
	if t.partition = t.find("to"); t.partition == absent && t.Partitions {
		t.partition = t.find(partitionColumns...)
	}
	t.facts.HasStarts = t.start != absent && t.submit != absent

	switch {
	case t.runtime == absent && t.flop == absent && t.end == absent:
		return t.errorf(t.header, "no column says how long a job runs; name one runtime or flop, or two start and end")
	case t.width == absent && t.Unit != "":
		return t.errorf(t.header, "the unit is %s, and no column is named %ss", t.Unit, t.Unit)
	case t.submit == absent:
		t.note("no column is named submit, so every job is submitted at 0")
	}
	if t.width == absent {
		t.note("no column is named nodes or cpus, so every job takes one node")
	}
	return t.checkOtherColumns()
}

// checkOtherColumns names the columns that we do not use, which shows a user the
// one that was misspelt.
func (t *csvTable) checkOtherColumns() error {
	var others []string
	for i, c := range t.columns {
		if c.title == "" || slices.Contains(t.used, i) {
			continue
		}
		if slices.ContainsFunc(t.used, func(j int) bool { return t.columns[j].key == c.key }) {
			return t.errorf(t.header, "two columns are named %.40q; remove or rename one", c.title)
		}
		others = append(others, c.title)
	}
	if len(others) > 0 {
		t.note("ignored the columns %s", badinput.List(others))
	}
	return nil
}

// parse returns the job of the current row, or the cause for which it has none.
func (t *csvTable) parse() (e Entry, skip string) {
	if len(t.cells) > len(t.columns) {
		t.err = t.errorf(t.line, "the row has %d cells and the header %d; put quotation marks around a cell that has a %q in it",
			len(t.cells), len(t.columns), cmp.Or(t.delimiter, " "))
		return e, ""
	}
	if t.byBlanks() && len(t.cells) < len(t.columns) {
		t.err = t.errorf(t.line, "the row has %d cells and the header %d; write - in a cell that has no value", len(t.cells), len(t.columns))
		return e, ""
	}
	e = Entry{Name: t.cell(t.id), Line: t.line, partition: t.label(t.partition), Job: protocol.Job{Nodes: 1}}
	if t.id == absent {
		e.Name = strconv.Itoa(t.row)
	}
	if t.submit != absent {
		e.Job.Submit = t.submitTime()
	}
	if t.width != absent {
		e.Job.Nodes = t.count(t.width, t.value(t.width))
	}
	start, _ := t.instant(t.start)
	e.wait, e.Job.Work = max(start.Sub(e.Job.Submit), 0), t.work(start)
	switch {
	case e.Job.Runtime == 0 && e.Job.Flop == 0:
		return e, noRuntime
	case e.Job.Nodes == 0:
		return e, noWidth
	case e.Job.Submit < 0:
		return e, noSubmit
	case e.Name == "" && t.err == nil:
		t.err = t.errorf(t.line, "the job has no id")
	}
	return e, ""
}

func (t *csvTable) submitTime() protocol.Time {
	at, isDate := t.instant(t.submit)
	t.notDays = t.notDays || at >= 0 && !isDayNumber(at)
	switch {
	case at < 0:
	case !t.notDays && protocol.Duration(at)%protocol.Second != 0 && t.columns[t.submit].unit == "" && isNumber(t.cell(t.submit)):
		t.refuseDayNumber(t.submit, `format the column as dates, or name it "submit (s)" if these are seconds`)
	case t.firstSubmit == 0:
		t.firstSubmit, t.facts.dated = t.line, isDate
	case isDate != t.facts.dated && t.err == nil:
		t.err = t.errorf(t.line, "of the submit times here and on line %d, only one is a date; write all in the same way", t.firstSubmit)
	}
	return at
}

func (t *csvTable) work(start protocol.Time) (w protocol.Work) {
	w.Runtime = max(t.duration(t.runtime), 0)
	if end, _ := t.instant(t.end); end > start && start >= 0 {
		w.Runtime = end.Sub(start)
	}
	if !t.unlimited(t.walltime) {
		w.Walltime = max(t.duration(t.walltime), 0)
	}
	if t.flop == absent {
		return w
	}
	if text := t.quantity(t.flop, strings.ToUpper(t.columns[t.flop].unit)); text != "" {
		var flop units.Flop
		t.check(t.flop, flop.UnmarshalText([]byte(text)))
		if w.Flop = float64(flop); w.Flop > 0 && w.Runtime > 0 && t.err == nil {
			t.err = t.errorf(t.line, "the job has both a run time and flop; keep one")
		}
	}
	return w
}
