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
	nodeColumns      = []string{"nodes", "nnodes", "numnodes", "nodecount", "width", "res", "requestednumberofresources", "requestednumberofprocessors"}
	cpuColumns       = []string{"cpus", "ncpus", "numcpus", "cores", "procs", "nprocs", "processors"}
	partitionColumns = []string{"to", "site", "partition", "cluster"}
)

// These keys count only in a table that the keys above have marked as one of jobs.
var (
	userColumns    = []string{"user", "username", "userid"}
	accountColumns = []string{"account", "group", "project"}
	queueColumns   = []string{"partition", "queue"}
	qosColumns     = []string{"qos"}
)

// isNameColumn reports whether a column's cells are names, though they may look like numbers.
func isNameColumn(key string) bool {
	return slices.Contains(slices.Concat(idColumns, partitionColumns, userColumns, accountColumns, queueColumns, qosColumns), key)
}

// mayBeWidth reports whether a column that we do not know seems to count a job's nodes or CPUs.
func mayBeWidth(c column) bool {
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(c.key, word) })
	}
	return c.unit == "" && mentions("node", "proc", "cpu", "core", "hosts", "slots", "tasks", "ranks", "width", "resources") &&
		!mentions("time", "hour", "sec", "list", "name", "type", "mem", "util", "usage", "eff", "score", "processid")
}

func isCSVColumn(key string) bool {
	return slices.ContainsFunc([][]string{
		idColumns, submitColumns, startColumns, endColumns, runtimeColumns, flopColumns, walltimeColumns, nodeColumns, cpuColumns, partitionColumns,
	}, func(keys []string) bool { return slices.Contains(keys, key) })
}

// csvTable is a table of jobs that a person or a spreadsheet wrote.
type csvTable struct {
	*table
	id, submit, start, end, runtime, flop, walltime, width, partition int
	user, account, queue, qos, eligible                               int
	// cpus, memory and gpus are absent on whole nodes.
	cpus, memory, gpus int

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
	t.partition = t.find("to")
	if t.partition == absent && t.Partitions {
		t.partition = t.find(partitionColumns...)
	}
	t.user, t.account, t.queue, t.qos = t.find(userColumns...), t.find(accountColumns...), t.find(queueColumns...), t.find(qosColumns...)
	t.eligible = t.find("eligible", "eligibletime")
	t.cpus, t.memory, t.gpus = absent, absent, absent
	if t.Shared {
		t.cpus, t.memory, t.gpus = t.find(cpuColumns...), t.find("memory", "mem"), t.find("gpus")
	}
	t.idColumn, t.facts.HasStarts = t.id, t.start != absent && t.submit != absent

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
		if t.width == absent && mayBeWidth(c) {
			return t.errorf(t.header, "no column is named nodes or cpus, and %.40q may be the jobs' width; if it is, rename it, and else add a column nodes", c.title)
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
	e = Entry{Name: t.cell(t.id), Line: t.line, site: t.label(t.partition), Job: protocol.Job{Nodes: 1}}
	e.Job.Terms = t.share(protocol.Terms{User: t.label(t.user), Account: t.label(t.account), QOS: t.label(t.qos), Partition: t.label(t.queue)})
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
	e.Job.Work = t.work(start)
	if t.submit != absent {
		e.startedAt(start)
		eligible, _ := t.instant(t.eligible)
		e.held = max(eligible.Sub(e.Job.Submit), 0)
	}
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
	if t.Shared {
		t.setNeeds(&e)
	}
	return e, ""
}

// setNeeds reads what a job asks of shared nodes. As in our jobs.csv, the amounts are the whole job's.
func (t *csvTable) setNeeds(e *Entry) {
	var memory units.Bytes
	if t.memory != absent {
		text := t.quantity(t.memory, strings.Replace(strings.ToUpper(t.columns[t.memory].unit), "IB", "iB", 1))
		t.check(t.memory, memory.UnmarshalText([]byte(cmp.Or(text, "0"))))
		if isDigits(text) && memory > 0 && memory < 1e6 {
			t.approximate(t.line, `its memory has no unit, and is read as bytes; for another unit, name the column like "memory (MiB)"`)
		}
	}
	gpus := t.count(t.gpus, t.value(t.gpus))
	e.width, e.cpus = e.Job.Nodes, t.count(t.cpus, t.value(t.cpus))
	switch {
	case e.cpus > 0 && t.cpus == t.width:
		e.asTasks(int64(memory) / int64(e.cpus))
		e.Job.Needs.GPUs = gpus
	case e.cpus > 0 || memory > 0 || gpus > 0:
		e.Job.Needs = &protocol.Needs{Resources: protocol.Resources{
			Cores: perNode(e.cpus, e.width), Memory: perNode(int64(memory), e.width), GPUs: perNode(gpus, e.width),
		}}
	}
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
	end, _ := t.instant(t.end)
	if end > start && start >= 0 {
		w.Runtime = end.Sub(start)
	}
	if !t.unlimited(t.walltime) {
		w.Walltime = max(t.duration(t.walltime), 0)
	}
	if t.flop == absent {
		return w
	}
	text := t.quantity(t.flop, strings.ToUpper(t.columns[t.flop].unit))
	if text != "" {
		var flop units.Flop
		t.check(t.flop, flop.UnmarshalText([]byte(text)))
		w.Flop = float64(flop)
		if w.Flop > 0 && w.Runtime > 0 && t.err == nil {
			t.err = t.errorf(t.line, "the job has both a run time and flop; keep one")
		}
	}
	return w
}
