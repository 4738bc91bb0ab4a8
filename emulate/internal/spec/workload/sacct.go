package workload

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// sacctCommand prints all the columns that we use.
const sacctCommand = "TZ=UTC sacct --allusers --allocations --parsable2 --starttime now-30days " +
	"--format JobID,Partition,State,Submit,Start,End,Elapsed,Timelimit,NNodes,NCPUS"

var (
	sacctNodes = []string{"nnodes", "allocnodes", "reqnodes"}
	sacctCPUs  = []string{"ncpus", "alloccpus", "reqcpus"}
	// sacctOwn are the columns that mark a table as sacct's, and sacctShared those
	// that any table might have.
	sacctOwn    = slices.Concat(sacctNodes, sacctCPUs, []string{"jobid", "jobidraw", "elapsedraw", "timelimitraw", "alloctres", "reqtres"})
	sacctShared = []string{"submit", "start", "end", "elapsed", "timelimit", "partition", "cluster", "state", "jobname"}
	// sacctFreeText are the columns that may have the delimiter in them.
	sacctFreeText = []string{"jobname", "comment", "admincomment", "systemcomment", "constraints", "submitline", "workdir"}
)

func isSacctColumn(key string) bool {
	return slices.Contains(sacctOwn, key) || slices.Contains(sacctShared, key)
}

func isSacct(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return slices.Contains(sacctOwn, c.key) }) &&
		!slices.ContainsFunc(columns, func(c column) bool { return isCSVColumn(c.key) && (!isSacctColumn(c.key) || c.unit != "") })
}

// xdmodLayout returns the layout of a row that sacct printed for Open XDMoD, with
// no header, or nil. Its older releases ask for no QOS.
func xdmodLayout(row string) *layout {
	const (
		job = "JobID JobIDRaw Cluster Partition "
		run = "Account Group GID User UID Submit Eligible Start End Elapsed ExitCode State NNodes NCPUS ReqCPUS ReqMem "
	)
	cells := strings.Split(row, "|")
	for _, titles := range []string{
		job + "QOS " + run + "ReqTRES AllocTRES Timelimit NodeList JobName",
		job + run + "ReqGRES ReqTRES Timelimit NodeList JobName",
		job + run + "ReqGRES ReqTRES AllocTRES Timelimit NodeList JobName",
	} {
		names := strings.Fields(titles)
		if len(cells) < len(names) {
			continue
		}
		cell := func(name string) string { return cells[slices.Index(names, name)] }
		isDate := func(name string) bool {
			_, is, _ := new(locale).date(cell(name))
			return is
		}
		if limit := cell("Timelimit"); isDate("Submit") && !isDate("UID") && limit != "" && !strings.Contains(limit, "=") {
			l := &layout{delimiter: "|"}
			for _, name := range names {
				l.columns = append(l.columns, newColumn(name))
			}
			return l
		}
	}
	return nil
}

// sacctTable is what Slurm's sacct prints.
type sacctTable struct {
	*table
	id, state, submit, start, end, elapsed, limit, partition int
	// widths are the columns that may give a job's width, the best first.
	widths []int
	unit   Unit

	// parent is the id of the last job, whose steps come next.
	parent       string
	steps, tasks int
	sightings    map[string][]sighting
}

// A sacctRow is what we use of a row. A time that is not known is negative.
type sacctRow struct {
	id, partition  string
	submit, start  protocol.Time
	runtime, limit protocol.Duration
	width          int
	running        bool
}

func (l *layout) readSacct(text *lines, p *pass) error {
	t := &sacctTable{table: newTable(l, p), sightings: map[string][]sighting{}}
	if err := t.findColumns(); err != nil {
		return err
	}
	defer func() {
		if t.steps > 0 {
			t.note("rows that are steps, and were folded into their jobs: %d", t.steps)
		}
	}()
	return t.rows(text, func() error {
		row, err := t.parseRow()
		if err != nil {
			return err
		}
		return t.take(&row)
	})
}

func (t *sacctTable) findColumns() error {
	t.id, t.state, t.submit = t.find("jobid", "jobidraw"), t.find("state"), t.find("submit")
	t.start, t.end, t.elapsed = t.find("start"), t.find("end"), t.find("elapsed", "elapsedraw")
	if t.limit, t.partition = t.find("timelimit", "timelimitraw"), absent; t.Partitions {
		t.partition = t.find("partition", "cluster")
	}
	t.facts.dated, t.facts.HasStarts = true, t.start != absent
	t.findWidths()

	var missing []string
	need := func(title string, found bool) {
		if !found {
			missing = append(missing, title)
		}
	}
	need("JobID", t.id != absent)
	need("Submit", t.submit != absent)
	need("Elapsed", t.elapsed != absent || t.start != absent && t.end != absent)
	need("NNodes", t.widths != nil || t.Unit == UnitCPU)
	need("NCPUS", t.widths != nil || t.Unit != UnitCPU)
	need("Partition", t.partition != absent || !t.Partitions)
	if missing != nil {
		return t.errorf(t.header, "this sacct output has no column %s; this command prints all that is needed:\n  %s", strings.Join(missing, ", "), sacctCommand)
	}
	if t.limit == absent {
		t.note("it has no column Timelimit, so no job has a walltime; this command prints it:\n  %s", sacctCommand)
	}
	switch {
	case t.Unit != "":
	case t.unit == UnitCPU:
		t.note("it has no column NNodes, so each CPU becomes a node")
	default:
		t.note("each job takes whole nodes; where jobs share nodes, count CPUs with --unit cpu")
	}
	return nil
}

// findWidths counts nodes, unless the user or the table leaves only CPUs.
func (t *sacctTable) findWidths() {
	for _, t.unit = range []Unit{UnitNode, UnitCPU} {
		if t.Unit != "" && t.Unit != t.unit {
			continue
		}
		keys := sacctNodes
		if t.unit == UnitCPU {
			keys = sacctCPUs
		}
		for _, key := range []string{keys[0], keys[1], "alloctres", keys[2], "reqtres"} {
			if i := t.find(key); i != absent {
				t.widths = append(t.widths, i)
			}
		}
		if t.widths != nil {
			return
		}
	}
}

// parseRow reads the current row. sacct quotes nothing, so a job's name with the
// delimiter in it makes more cells. They belong to the column that leaves the
// others sound, if only one reading does.
func (t *sacctTable) parseRow() (sacctRow, error) {
	cells, extra := t.cells, len(t.cells)-len(t.columns)
	if extra == 0 || extra < 0 && !t.byBlanks() && len(cells) > slices.Max(t.used) {
		return t.parse(), t.err
	}
	var sound []sacctRow
	for i, c := range t.columns {
		if extra > 0 && slices.Contains(sacctFreeText, c.key) {
			t.cells, t.err = slices.Concat(cells[:i+1], cells[i+1+extra:]), nil
			if row := t.parse(); t.err == nil && !slices.Contains(sound, row) {
				sound = append(sound, row)
			}
		}
	}
	if len(sound) != 1 {
		return sacctRow{}, t.errorf(t.line, "the row has %d cells and the table %d columns; if the file is whole, print it without columns of free text:\n  %s",
			len(cells), len(t.columns), sacctCommand)
	}
	return sound[0], nil
}

func (t *sacctTable) parse() sacctRow {
	row := sacctRow{id: t.cell(t.id), partition: t.label(t.partition), runtime: t.span(t.elapsed, "s")}
	if row.submit, _ = t.instant(t.submit); isDayNumber(row.submit) {
		t.refuseDayNumber(t.submit, "format the column as dates, or give us what sacct printed")
	}
	row.start, _ = t.instant(t.start)
	if end, _ := t.instant(t.end); row.runtime < 0 && row.start >= 0 {
		row.runtime = end.Sub(row.start)
	}
	if !t.unlimited(t.limit) {
		row.limit = max(t.span(t.limit, "min"), 0)
	}
	for _, i := range t.widths {
		if row.width == 0 {
			row.width = t.width(i)
		}
	}
	row.running = slices.Contains([]string{"RUNNING", "SUSPENDED"}, strings.ToUpper(t.cell(t.state)))
	if row.id == "" && t.err == nil {
		t.err = t.errorf(t.line, "the row has no job id")
	}
	return row
}

// span reads Slurm's [days-[hours:]]minutes:seconds, or a bare number of a unit.
func (t *sacctTable) span(i int, unit string) protocol.Duration {
	text := t.quantity(i, unit)
	if strings.Count(text, ":") == 1 && !strings.Contains(text, "-") {
		text = "0:" + text
	}
	return t.parseDuration(i, text)
}

func (t *sacctTable) width(i int) int {
	text := t.value(i)
	if strings.HasSuffix(t.columns[i].key, "tres") { // as in cpu=8,mem=4G,node=1
		_, text, _ = strings.Cut(","+strings.ToLower(text), ","+string(t.unit)+"=")
		text, _, _ = strings.Cut(text, ",")
	}
	text, _, _ = strings.Cut(text, "-") // a request may be for 2-4 nodes
	return t.count(i, text)
}

// take makes the jobs of a row: none, one, or the tasks of an array.
func (t *sacctTable) take(row *sacctRow) error {
	parent, _, isStep := strings.Cut(row.id, ".")
	cause := ""
	switch {
	case isStep && parent == t.parent:
		t.steps++
		return nil
	case isStep:
		cause = "a step that does not follow its job"
	case row.running:
		cause = "the job was still running"
	case row.runtime <= 0:
		cause = noRuntime
	case row.width == 0:
		cause = noWidth
	case row.submit < 0:
		cause = noSubmit
	}
	if !isStep {
		t.parent = row.id
	}
	if cause != "" {
		t.skip(t.line, cause)
		return nil
	}
	ids, err := t.expand(row.id)
	for i := 0; i < len(ids) && err == nil; i++ {
		if name := t.name(ids[i], row); name == "" {
			t.skip(t.line, "a job that an earlier row has too")
		} else {
			err = t.job(&Entry{Name: name, Line: t.line, partition: row.partition, wait: max(row.start.Sub(row.submit), 0), Job: protocol.Job{
				Submit: row.submit, Nodes: row.width, Work: protocol.Work{Runtime: row.runtime, Walltime: row.limit},
			}})
		}
	}
	return err
}

var taskRange = lazy(`^(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?$`)

// expand returns the ids of the tasks of an array such as 7_[1-9:2,20%4], and any
// other id as it is.
func (t *sacctTable) expand(id string) (ids []string, err error) {
	const maxTasks = 1_000_000
	array, list, isArray := strings.Cut(id, "_[")
	if !isArray {
		return []string{id}, nil
	}
	list, closed := strings.CutSuffix(list, "]")
	list, _, _ = strings.Cut(list, "%") // how many may run at once
	for part := range strings.SplitSeq(list, ",") {
		m := taskRange().FindStringSubmatch(part)
		if m == nil || !closed || m[2] != "" && atoi(m[2]) < atoi(m[1]) {
			return nil, t.errorf(t.line, "%.60q is not a whole list of an array's tasks; run sacct with --array and --parsable2", id)
		}
		first, last, step := atoi(m[1]), max(atoi(m[1]), atoi(m[2])), max(atoi(m[3]), 1)
		if t.tasks += (last-first)/step + 1; t.tasks > maxTasks {
			return nil, t.errorf(t.line, "the ranges of arrays come to more than %d tasks; run sacct with --array", maxTasks)
		}
		for task := first; task <= last; task += step {
			ids = append(ids, array+"_"+strconv.Itoa(task))
		}
	}
	return ids, nil
}

// A sighting tells one run of a job from another.
type sighting struct{ submit, start protocol.Time }

// name returns a job's name, or "" if it has been read before: dumps of one day
// each overlap. An id that comes again with other times is a job that was queued
// again, and gets a number, as in 7#2.
func (t *sacctTable) name(id string, row *sacctRow) string {
	if !t.log.ids.suspected(id) {
		return id
	}
	this, before := sighting{row.submit, row.start}, t.sightings[id]
	if len(before) == 0 {
		t.sightings[strings.Clone(id)] = []sighting{this} // a clone lets go of the row
		return id
	}
	if cutShort := strings.HasSuffix(id, "+"); !cutShort && slices.Contains(before, this) {
		return ""
	}
	t.sightings[id] = append(before, this)
	return id + "#" + strconv.Itoa(len(before)+1)
}
