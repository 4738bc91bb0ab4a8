package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// sacctTable is what Slurm's sacct prints as text, during one pass.
type sacctTable struct {
	*table
	sacctColumns
	jobs *slurmJobs
	unit Unit

	// parent is the id of the last job, whose steps come next.
	parent string
	steps  int
}

func (l *layout) readSacct(text *lines, p *pass) error {
	t := &sacctTable{table: newTable(l, p)}
	if err := t.findColumns(); err != nil {
		return err
	}
	t.jobs = newSlurmJobs(p, t.unit)
	t.idColumn = t.id
	if t.freeText != nil && l.delimiter != "" {
		t.goesOn = t.continuesRow
	}
	defer func() {
		if t.steps > 0 {
			t.note("rows that are steps, and were folded into their jobs: %d", t.steps)
		}
	}()
	if err := t.rows(text, t.takeRow); err != nil {
		return err
	}
	return t.jobs.flush()
}

func (t *sacctTable) takeRow() error {
	// Half of all rows may be steps, of which only the id matters.
	owner, _, dotted := strings.Cut(t.cell(t.id), ".")
	if dotted && owner == t.parent && len(t.cells) == len(t.columns) {
		t.steps++
		return nil
	}
	record, err := t.parseRow()
	if err != nil {
		return err
	}
	isStep, err := t.isStep(record.id)
	parent, _, _ := strings.Cut(record.id, ".")
	switch {
	case err != nil:
		return err
	case !isStep:
		t.parent = record.id
		return t.jobs.take(&record)
	case parent == t.parent || t.isCut(record.id):
		t.steps++
	default:
		t.skip(t.line, "a step that does not follow its job")
	}
	return nil
}

// isStep tells a step, such as 7.batch, from a job, whose id may also have a dot or be cut short.
func (t *sacctTable) isStep(id string) (bool, error) {
	parent, step, dotted := strings.Cut(id, ".")
	if dotted {
		step, _, _ = strings.Cut(step, "+")
		return parent == t.parent || t.isCut(id) || isDigits(step) || slices.Contains([]string{"batch", "extern", "interactive"}, step), nil
	}
	if !t.isCut(id) || strings.Contains(id, "[") {
		return false, nil
	}
	// Only a job has these.
	ofJobs := []int{t.limit, t.partition, t.user}
	if slices.Max(ofJobs) == absent {
		return false, t.errorf(t.line, "the id %.40q is cut to the width of its column, so it may be a job or a step; run sacct with --parsable2", id)
	}
	return !slices.ContainsFunc(ofJobs, func(i int) bool { return t.cell(i) != "" }), nil
}

// parse reads the current cells. A fault in a cell that every job needs goes to t.err.
func (t *sacctTable) parse() slurmRecord {
	r := slurmRecord{
		line: t.line, id: t.cell(t.id), rawID: t.cell(t.rawID), cluster: t.label(t.cluster), state: stateOf(t.cell(t.state)),
		terms: protocol.Terms{User: t.label(t.user), Account: t.label(t.account), QOS: t.label(t.qos), Partition: t.label(t.partition)},
	}
	t.parseTimes(&r)
	if t.unit == UnitCPU {
		r.cpus = t.firstCount(t.cpus, UnitCPU)
	} else {
		r.nodes = t.firstCount(t.nodes, UnitNode)
	}
	if r.id == "" && t.err == nil {
		t.err = t.errorf(t.line, "the row has no job id")
	}
	needed := t.err
	t.parseRequest(&r)
	r.unreadable, t.err = t.err != nil, needed
	return r
}

func (t *sacctTable) parseTimes(r *slurmRecord) {
	r.elapsed = t.span(t.elapsed, "s")
	r.submit, _ = t.instant(t.submit)
	if isDayNumber(r.submit) {
		t.refuseDayNumber(t.submit, "format the column as dates, or give us what sacct printed")
	}
	r.start, _ = t.instant(t.start)
	r.end, _ = t.instant(t.end)
	if r.elapsed < 0 && r.start >= 0 && !isBrokenSpan(t.cell(t.elapsed)) {
		r.elapsed = r.end.Sub(r.start)
	}
	if t.limit == absent || t.unlimited(t.limit) {
		return
	}
	r.limit = max(t.span(t.limit, "min"), 0)
	if r.limit > 0 && t.columns[t.limit].key == "timelimit" && isDigits(t.cell(t.limit)) {
		t.check(t.limit, fmt.Errorf(`%.40q has no unit, unlike what sacct prints; name the column TimelimitRaw if these are minutes, or "Timelimit (s)"`, t.cell(t.limit)))
	}
}

// parseRequest reads the cells without which a job can still run.
func (t *sacctTable) parseRequest(r *slurmRecord) {
	r.eligible, _ = t.instant(t.eligible)
	r.suspended = t.span(t.paused, "s") > 0
	if t.unit != UnitCPU {
		r.cpus = t.firstCount(t.cpus, UnitCPU)
	}
	var err error
	r.asked, err = parseTRES(t.value(t.reqTRES))
	t.check(t.reqTRES, err)
	if r.asked.memory == 0 {
		// Before Slurm recorded memory and GPUs as asked, it did so as allocated.
		held, err := parseTRES(t.value(t.allocTRES))
		t.check(t.allocTRES, err)
		r.asked.gpus = cmp.Or(r.asked.gpus, held.gpus)
	}
	r.asked.nodes = cmp.Or(r.asked.nodes, t.countIn(t.reqNodes, UnitNode))
	r.asked.cpus = cmp.Or(r.asked.cpus, t.countIn(t.reqCPUs, UnitCPU))
	t.check(t.reqMem, r.setMemory(t.value(t.reqMem)))
	r.nodeGPUs, err = gpusIn(t.value(t.reqGRES))
	t.check(t.reqGRES, err)
	r.constraints, r.submitLine = t.value(t.constraints), t.cell(t.submitLine)
}

// stateOf returns the first word of a state such as "CANCELLED by 51", in capitals.
func stateOf(cell string) string {
	word, _, _ := strings.Cut(cell, " ")
	return strings.ToUpper(strings.TrimSuffix(word, "+"))
}

// isBrokenSpan reports whether a cell is what sacct prints after a clock was set back.
func isBrokenSpan(cell string) bool {
	return strings.HasPrefix(cell, "-") && strings.Contains(cell, ":") || strings.EqualFold(cell, "invalid")
}

// span reads Slurm's [days-[hours:]]minutes:seconds, or a bare number of a unit. It
// returns -1 if there is none.
func (t *sacctTable) span(i int, unit string) protocol.Duration {
	if i == absent || isBrokenSpan(t.cell(i)) {
		return -1
	}
	text := t.quantity(i, unit)
	if strings.Count(text, ":") == 1 && !strings.Contains(text, "-") {
		text = "0:" + text
	}
	return t.parseDuration(i, text)
}

// firstCount returns the first count that some columns give, or 0.
func (t *sacctTable) firstCount(columns []int, unit Unit) int {
	for _, i := range columns {
		n := t.countIn(i, unit)
		if n > 0 {
			return n
		}
	}
	return 0
}

func (t *sacctTable) countIn(i int, unit Unit) int {
	text := t.value(i)
	if i == t.reqTRES || i == t.allocTRES { // as in cpu=8,mem=4G,node=1
		_, text, _ = strings.Cut(","+strings.ToLower(text), ","+string(unit)+"=")
		text, _, _ = strings.Cut(text, ",")
	}
	text, _, _ = strings.Cut(text, "-") // a request may be for 2-4 nodes
	return t.count(i, text)
}
