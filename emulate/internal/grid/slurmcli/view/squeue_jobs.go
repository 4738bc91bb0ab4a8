package view

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// A queued is a line of squeue's list of jobs.
type queued struct {
	record
	*queueStyle
}

// A queueStyle is what all lines of a list have in common.
type queueStyle struct {
	dates dateStyle
	unit  sizeUnit
	// longestTasks bounds a list of tasks, and longestID the whole of an id that has one.
	longestTasks, longestID int
}

// prepareJobs sets q up to print jobs.
func (q *squeue) prepareJobs(c *command.Call) error {
	format, sort := "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R", "P,t,-p"
	switch {
	case q.options.Has("start"):
		format, sort = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R", "S"
	case q.options.Has("long"):
		format = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
	}
	layout := squeueLayout(c, q.options, jobFields(), "job", format)
	order, err := squeueOrdering(c, q.options, jobFields(), sort)
	if err != nil {
		return err
	}
	style := &queueStyle{longestID: 31}
	if q.options.Has("noconvert") {
		style.unit = 'M'
	}
	var set bool
	style.longestTasks, set = longestTaskList(c)
	if set {
		style.longestID = math.MaxInt
	}
	q.detail = layout.has(detailed) || order.has(detailed)
	q.show = func(s *session, jobs []*standin.Job) {
		style.dates = s.dates
		records := q.records(jobs)
		rows := make([]queued, len(records))
		for i, r := range records {
			rows[i] = queued{r, style}
		}
		order.sort(rows)
		layout.print(s, rows, !q.options.Has("noheader"))
	}
	return nil
}

// records folds arrays, unless the options say otherwise. A task that was asked for by
// itself keeps its plain id.
func (q *squeue) records(jobs []*standin.Job) []record {
	if q.options.Has("priority") {
		jobs = byPartition(jobs)
	}
	if q.options.Has("array") {
		return unfolded(jobs)
	}
	records := joinPending(fold(jobs, q.jobs))
	for i, r := range records {
		if len(r.tasks) == 1 && r.some {
			records[i].tasks = nil
		}
	}
	return records
}

// byPartition returns a copy of each job for each of its partitions.
func byPartition(jobs []*standin.Job) (copies []*standin.Job) {
	for _, j := range jobs {
		for partition := range strings.SplitSeq(j.Partition, ",") {
			c := *j
			c.Partition = partition
			copies = append(copies, &c)
		}
	}
	return copies
}

func (j queued) id() string {
	id := j.displayID(j.longestTasks)
	return id[:min(len(id), j.longestID)]
}

func (j queued) date(d standin.Date) string { return j.dates.print(d, "N/A") }

func (j queued) used() int64 { return elapsed(&j.Attempt, j.dates.now) }

func (j queued) left() int64 { return wholeSeconds(j.Limit) - j.used() }

func (j queued) end() string {
	if j.endDate() == 0 && j.Start != 0 {
		return "NONE"
	}
	return j.date(j.endDate())
}

// nodesOrReason gives the nodes of a job that runs or has run, unless it has failed.
func (j queued) nodesOrReason() string {
	switch j.State {
	case standin.Pending, standin.Failed, standin.Timeout, standin.OutOfMemory:
		return "(" + j.reason() + ")"
	}
	return j.NodeList
}

// waited returns the seconds for which the job has been pending.
func (j queued) waited() int64 {
	if j.State == standin.Pending {
		return seconds(j.Submit, j.dates.now)
	}
	return seconds(j.Submit, j.startDate())
}

// noneLast ranks a date, with none after all others.
func noneLast(d standin.Date) int64 { return cmp.Or(int64(d), math.MaxInt64) }

func jobText(letter byte, names, title string, is trait, value func(queued) string) field[queued] {
	return field[queued]{letter: letter, names: names, title: title, is: is, value: value}
}

func jobCount(letter byte, names, title string, is trait, count func(queued) int64) field[queued] {
	return field[queued]{letter: letter, names: names, title: title, is: is, rank: count, value: func(j queued) string { return number(count(j)) }}
}

// jobFixed is a field for something that no job of the stand-in can ask for.
func jobFixed(letter byte, names, title, value string) field[queued] {
	return field[queued]{letter: letter, names: names, title: title, value: fixed[queued](value)}
}

func jobFields() fields[queued] {
	return fields[queued]{
		// What the job is.
		{letter: 'i', names: "JobArrayID", title: "JOBID", value: queued.id, rank: queued.rank},
		jobCount('A', "JobID", "JOBID", 0, func(j queued) int64 { return int64(j.rawID()) }),
		jobCount('F', "ArrayJobID", "ARRAY_JOB_ID", 0, func(j queued) int64 { return int64(cmp.Or(j.Array, j.ID)) }),
		{letter: 'K', names: "ArrayTaskID", title: "ARRAY_TASK_ID", rank: queued.rank, value: func(j queued) string {
			return pick(j.Array != 0, j.taskList(j.longestTasks), "N/A")
		}},
		jobText('j', "Name", "NAME", 0, func(j queued) string { return j.Name }),
		jobText('k', "Comment", "COMMENT", detailed, func(j queued) string { return orNull(j.request().Comment) }),
		jobText('o', "Command", "COMMAND", detailed, func(j queued) string { return j.commandLine() }),
		jobText('Z', "WorkDir", "WORK_DIR", detailed, func(j queued) string { return orNull(j.request().Dir) }),
		jobText(0, "STDIN", "STDIN", detailed, func(j queued) string { return orNull(j.Detail.Stdin) }),
		jobText(0, "STDOUT", "STDOUT", detailed, func(j queued) string { return orNull(j.Detail.Stdout) }),
		jobText(0, "STDERR", "STDERR", detailed, func(j queued) string { return orNull(j.Detail.Stderr) }),
		jobText(0, "BatchFlag", "BATCH_FLAG", detailed, func(j queued) string { return bit(!j.request().Interactive) }),
		jobText(0, "Requeue", "REQUEUE", detailed, func(j queued) string { return bit(j.mayRequeue()) }),

		// Whose it is.
		jobText('u', "UserName", "USER", 0, func(j queued) string { return j.User }),
		jobCount('U', "UserID", "UID", detailed, func(j queued) int64 { return int64(j.Detail.UID) }),
		jobText('g', "GroupName", "GROUP", detailed, func(j queued) string { return j.Detail.Group }),
		jobCount('G', "GroupID", "GROUP", detailed, func(j queued) int64 { return int64(j.Detail.GID) }),
		jobText('a', "Account", "ACCOUNT", 0, func(j queued) string { return orNull(j.Account) }),
		jobText('q', "QOS", "QOS", 0, func(j queued) string { return orNull(j.QOS) }),
		jobText('P', "Partition", "PARTITION", 0, func(j queued) string { return j.Partition }),
		jobText(0, "Cluster", "CLUSTER", 0, func(j queued) string { return j.Cluster }),

		// How far it has come.
		jobText('t', "StateCompact", "ST", 0, func(j queued) string { return form.StateCode(j.State) }),
		jobText('T', "State", "STATE", 0, func(j queued) string { return string(j.State) }),
		jobText('r', "Reason", "REASON", 0, queued.reason),
		jobText('R', "ReasonList", "NODELIST(REASON)", whole|wholeTitle, queued.nodesOrReason),
		jobText('E', "Dependency", "DEPENDENCY", detailed, func(j queued) string { return orNull(j.dependency()) }),
		jobCount('Q', "PriorityLong", "PRIORITY", 0, func(j queued) int64 { return j.Priority }),
		{letter: 'p', names: "Priority", title: "PRIORITY", rank: func(j queued) int64 { return j.Priority }, value: func(j queued) string {
			return fmt.Sprintf("%.14f", float64(j.Priority)/math.MaxUint32)
		}},
		jobCount('y', "Nice", "NICE", detailed, func(j queued) int64 { return int64(j.request().Nice) }),
		jobCount(0, "RestartCnt", "RESTART_COUNT", 0, func(j queued) int64 { return int64(j.Restarts) }),
		jobCount(0, "exit_code", "EXIT_CODE", 0, func(j queued) int64 { return int64(waitStatus(j.ExitCode, j.Signal)) }),
		jobCount(0, "DerivedEC", "DERIVED_EC", detailed, func(j queued) int64 {
			exit := derivedExit(j.Detail.Steps)
			return int64(waitStatus(exit.Code, exit.Signal))
		}),

		// Its times.
		{letter: 'V', names: "SubmitTime", title: "SUBMIT_TIME", rank: func(j queued) int64 { return int64(j.Submit) },
			value: func(j queued) string { return j.date(j.Submit) }},
		jobText(0, "EligibleTime", "ELIGIBLE_TIME", 0, func(j queued) string { return j.date(j.Eligible) }),
		jobText(0, "AccrueTime", "ACCRUE_TIME", 0, func(j queued) string { return j.date(j.accrueDate(j.dates.now)) }),
		{letter: 'S', names: "StartTime", title: "START_TIME", rank: func(j queued) int64 { return noneLast(j.startDate()) },
			value: func(j queued) string { return j.date(j.startDate()) }},
		{letter: 'e', names: "EndTime", title: "END_TIME", rank: func(j queued) int64 { return int64(j.endDate()) }, value: queued.end},
		jobText(0, "LastSchedEval", "LAST_SCHED_EVAL", 0, func(j queued) string { return j.date(j.lastConsidered()) }),
		jobCount(0, "PendingTime", "PENDING_TIME", 0, queued.waited),
		{letter: 'M', names: "TimeUsed", title: "TIME", is: whole, rank: queued.used, value: func(j queued) string { return briefSpan(j.used()) }},
		{letter: 'l', names: "TimeLimit", title: "TIME_LIMIT", is: whole, rank: func(j queued) int64 { return cmp.Or(int64(j.Limit), math.MaxInt64) },
			value: func(j queued) string { return limit(j.Limit, briefSpan, "UNLIMITED") }},
		{letter: 'L', names: "TimeLeft", title: "TIME_LEFT", is: whole, rank: queued.left, value: func(j queued) string {
			return pick(j.Limit == 0, "UNLIMITED", briefSpan(j.left()))
		}},

		// What it asks for, and has got.
		jobText('N', "NodeList", "NODELIST", whole|wholeTitle, func(j queued) string { return j.NodeList }),
		jobText('B', "BatchHost", "EXEC_HOST", 0, func(j queued) string { return cmp.Or(firstHost(j.NodeList), "n/a") }),
		jobText('n', "ReqNodes", "REQ_NODES", detailed|whole|wholeTitle, func(j queued) string { return j.request().NodeList }),
		jobText('x', "", "EXC_NODES", detailed|whole|wholeTitle, func(j queued) string { return j.request().Exclude }),
		jobCount('D', "NumNodes", "NODES", 0, func(j queued) int64 { return int64(j.Nodes) }),
		jobCount(0, "MaxNodes", "MAX_NODES", detailed, func(j queued) int64 { return int64(max(j.Nodes, j.request().MaxNodes)) }),
		jobCount('C', "NumCPUs", "CPUS", 0, func(j queued) int64 { return int64(j.CPUs) }),
		jobCount(0, "MaxCPUs", "MAX_CPUS", 0, func(j queued) int64 { return int64(j.CPUs) }),
		jobCount('c', "MinCpus", "MIN_CPUS", detailed, func(j queued) int64 { return int64(j.leastCPUs()) }),
		jobCount(0, "cpus-per-task", "CPUS_PER_TASK", detailed, func(j queued) int64 { return int64(j.cpusPerTask()) }),
		jobCount(0, "NumTasks", "TASKS", detailed, func(j queued) int64 { return int64(j.Detail.Tasks) }),
		jobCount(0, "NTPerNode", "NTASKS_PER_NODE", detailed, func(j queued) int64 { return int64(j.request().TasksPerNode) }),
		{letter: 'm', names: "MinMemory", title: "MIN_MEMORY", is: detailed, rank: queued.leastMemory,
			value: func(j queued) string { return j.unit.megabytes(j.leastMemory()) }},
		jobText('f', "Feature", "FEATURES", detailed, func(j queued) string { return orNull(j.features()) }),
		jobText('h', "OverSubscribe", "OVER_SUBSCRIBE", detailed, queued.overSubscribe),
		jobText(0, "tres-alloc tres", "TRES_ALLOC", 0, func(j queued) string { return attemptTRES(&j.Attempt).String() }),
		jobText('b', "tres-per-node gres", "TRES_PER_NODE", detailed, func(j queued) string { return j.asked(j.request().GPUsPerNode) }),
		jobText(0, "tres-per-job", "TRES_PER_JOB", detailed, func(j queued) string { return j.asked(j.request().GPUs) }),
		jobText(0, "tres-per-task", "TRES_PER_TASK", detailed, func(j queued) string { return j.asked(j.request().GPUsPerTask) }),

		// What Slurm prints for a job that asks for none of it.
		jobFixed('d', "MinTmpDisk", "MIN_TMP_DISK", "0"),
		jobFixed('s', "SelectJobInfo", "", ""),
		jobFixed('v', "Reservation", "RESERVATION", null),
		jobFixed('w', "WCKey", "WCKEY", null),
		jobFixed('z', "SCT", "S:C:T", "*:*:*"),
		jobFixed('H', "Sockets", "SOCKETS_PER_NODE", "*"),
		jobFixed('I', "Cores", "CORES_PER_SOCKET", "*"),
		jobFixed('J', "Threads", "THREADS_PER_CORE", "*"),
		jobFixed('O', "Contiguous", "CONTIGUOUS", "0"),
		jobFixed('W', "Licenses", "LICENSES", null),
		jobFixed('X', "CoreSpec", "CORE_SPEC", "N/A"),
		jobFixed('Y', "SchedNodes", "SCHEDNODES", null),
		jobFixed(0, "admin_comment", "ADMIN_COMMENT", null),
		jobFixed(0, "AllocNodes", "ALLOC_NODES", "localhost"),
		jobFixed(0, "AllocSID", "ALLOC_SID", "0"),
		jobFixed(0, "BoardsPerNode", "BOARDS_PER_NODE", "0"),
		jobFixed(0, "BurstBuffer", "BURST_BUFFER", null),
		jobFixed(0, "BurstBufferState", "BURST_BUFFER_STATE", null),
		jobFixed(0, "ClusterFeature", "CLUSTER_FEATURES", null),
		jobFixed(0, "Container", "CONTAINER", null),
		jobFixed(0, "cpus-per-tres", "CPUS_PER_TRES", "N/A"),
		jobFixed(0, "Deadline", "DEADLINE", "N/A"),
		jobFixed(0, "DelayBoot", "DELAY_BOOT", "0:00"),
		jobFixed(0, "HetJobID", "HET_JOB_ID", "N/A"),
		jobFixed(0, "HetJobIDSet", "HET_JOB_ID_SET", "N/A"),
		jobFixed(0, "HetJobOffset", "HET_JOB_OFFSET", "N/A"),
		jobFixed(0, "MCSLabel", "MCSLABEL", null),
		jobFixed(0, "mem-per-tres", "MEM_PER_TRES", "N/A"),
		jobFixed(0, "MinTime", "TIME_MIN", "0:00"),
		jobFixed(0, "Network", "NETWORK", null),
		jobFixed(0, "NTPerBoard", "NTASKS_PER_BOARD", "0"),
		jobFixed(0, "NTPerCore", "NTASKS_PER_CORE", "N/A"),
		jobFixed(0, "NTPerSocket", "NTASKS_PER_SOCKET", "N/A"),
		jobFixed(0, "Origin", "ORIGIN", "NA"),
		jobFixed(0, "OriginRaw", "ORIGIN_RAW", "NA"),
		jobFixed(0, "PreemptTime", "PREEMPT_TIME", "N/A"),
		jobFixed(0, "Prefer", "PREFER", null),
		jobFixed(0, "Profile", "PROFILE", "NotSet"),
		jobFixed(0, "Reboot", "REBOOT", "0"),
		jobFixed(0, "ReqSwitch", "REQ_SWITCH", "0"),
		jobFixed(0, "ResizeTime", "RESIZE_TIME", "N/A"),
		jobFixed(0, "SiblingsActive", "ACTIVE_SIBLINGS", "NA"),
		jobFixed(0, "SiblingsViable", "VIABLE_SIBLINGS", "NA"),
		jobFixed(0, "SPerBoard", "SOCKETS_PER_BOARD", "0"),
		jobFixed(0, "system_comment", "SYSTEM_COMMENT", null),
		jobFixed(0, "tres-bind", "TRES_BIND", "N/A"),
		jobFixed(0, "tres-freq", "TRES_FREQ", "N/A"),
		jobFixed(0, "tres-per-socket", "TRES_PER_SOCKET", "N/A"),
		jobFixed(0, "Wait4Switch", "WAIT4SWITCH", "0:00"),
	}
}

// asked prints one of a job's counts of GPUs.
func (j queued) asked(gpus int) string { return gres("gres:", j.request().GPUType, gpus, "N/A") }
