package workload

import (
	"slices"
	"strings"
)

// sacctCommand prints all the columns that we use.
const sacctCommand = "TZ=UTC sacct --allusers --allocations --duplicates --parsable2 --starttime now-30days --format " +
	"JobID,User,Account,Partition,QOS,State,Submit,Eligible,Start,End,Elapsed,Timelimit,NNodes,NCPUS,ReqTRES,Constraints,SubmitLine"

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

// isSacct tells sacct's table from another with the same columns, given its first row.
// That matters since sacct alone gives a bare limit in minutes, and has steps.
func (l *layout) isSacct(firstRow []string) bool {
	own, renamed, bareElapsed := false, false, false
	for i, c := range l.columns {
		if isCSVColumn(c.key) && (!isSacctColumn(c.key) || c.unit != "") {
			return false
		}
		own = own || slices.Contains(sacctOwn, c.key)
		renamed = renamed || isSacctColumn(c.key) && !strings.EqualFold(c.title, c.key)
		bareElapsed = bareElapsed || c.key == "elapsed" && i < len(firstRow) && isNumber(firstRow[i])
	}
	return own && (!renamed || !bareElapsed)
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
		limit := cell("Timelimit")
		if isDate("Submit") && !isDate("UID") && limit != "" && !strings.Contains(limit, "=") {
			l := &layout{delimiter: "|"}
			for _, name := range names {
				l.columns = append(l.columns, newColumn(name))
			}
			return l
		}
	}
	return nil
}

// sacctColumns holds the place of each column that we use, or absent.
type sacctColumns struct {
	id, rawID, cluster, state                            int
	user, account, partition, qos                        int
	submit, eligible, start, end, elapsed, paused, limit int
	// nodes and cpus are the columns that may say what a job held, the best first.
	nodes, cpus []int

	reqNodes, reqCPUs, reqMem, reqGRES, reqTRES, allocTRES, constraints, submitLine int

	// lastNeeded is the last column without which a row gives no job.
	lastNeeded int
	freeText   []int
}

func (t *sacctTable) findColumns() error {
	t.id, t.state, t.submit = t.find("jobid", "jobidraw"), t.find("state"), t.find("submit")
	t.start, t.end, t.elapsed = t.find("start"), t.find("end"), t.find("elapsed", "elapsedraw")
	t.limit = t.find("timelimit", "timelimitraw")
	t.nodes, t.cpus = t.findCounts(sacctNodes), t.findCounts(sacctCPUs)
	t.unit = t.Unit
	if t.unit == "" && t.nodes == nil {
		t.unit = UnitCPU
	}
	widths := t.nodes
	if t.unit == UnitCPU {
		widths = t.cpus
	}
	t.lastNeeded = slices.Max(append([]int{t.id, t.state, t.submit, t.start, t.end, t.elapsed, t.limit}, widths...))

	t.rawID, t.cluster = t.index("jobidraw"), t.index("cluster")
	t.user, t.account, t.partition, t.qos = t.index("user", "uid"), t.index("account", "group"), t.index("partition"), t.index("qos")
	t.eligible, t.paused = t.find("eligible"), t.index("suspended")
	t.reqNodes, t.reqCPUs, t.reqMem, t.reqGRES = t.index("reqnodes"), t.index("reqcpus"), t.index("reqmem"), t.index("reqgres")
	t.reqTRES, t.allocTRES = t.index("reqtres"), t.index("alloctres")
	t.constraints, t.submitLine = t.index("constraints"), t.index("submitline")
	for i, c := range t.columns {
		if slices.Contains(sacctFreeText, c.key) {
			t.freeText = append(t.freeText, i)
		}
	}
	if t.Partitions {
		t.lastNeeded = max(t.lastNeeded, t.partition, t.cluster)
	}
	t.facts.dated, t.facts.HasStarts = true, t.start != absent
	return t.checkColumns(widths != nil)
}

// findCounts returns the columns of a count, given the names of what a job has, was
// allocated and asked for.
func (t *sacctTable) findCounts(keys []string) (columns []int) {
	for _, key := range []string{keys[0], keys[1], "alloctres", keys[2], "reqtres"} {
		i := t.find(key)
		if i != absent {
			columns = append(columns, i)
		}
	}
	return columns
}

func (t *sacctTable) checkColumns(hasWidth bool) error {
	var missing []string
	need := func(title string, found bool) {
		if !found {
			missing = append(missing, title)
		}
	}
	need("JobID", t.id != absent)
	need("Submit", t.submit != absent)
	need("Elapsed", t.elapsed != absent || t.start != absent && t.end != absent)
	need("NNodes", hasWidth || t.Unit == UnitCPU)
	need("NCPUS", hasWidth || t.Unit != UnitCPU)
	need("Partition", t.partition != absent || t.cluster != absent || !t.Partitions)
	if missing != nil {
		return t.errorf(t.header, "this sacct output has no column %s; this command prints all that is needed:\n  %s", strings.Join(missing, ", "), sacctCommand)
	}
	if t.limit == absent {
		t.note("it has no column Timelimit, so no job has a walltime; this command prints it:\n  %s", sacctCommand)
	}
	switch {
	case t.Shared && t.cpus == nil:
		t.note("it has no column NCPUS or ReqTRES, so each job takes whole nodes")
	case t.Shared || t.Unit != "":
	case t.unit == UnitCPU:
		t.note("it has no column NNodes, so each CPU becomes a node")
	default:
		t.note(wholeNodesNote)
	}
	return nil
}
