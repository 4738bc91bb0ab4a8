package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// An entry is a line of sacct: one attempt at a job, or with step one of its steps.
type entry struct {
	record
	step *standin.Step
	*accountingStyle
}

// An accountingStyle is what all lines of sacct have in common.
type accountingStyle struct {
	dates        dateStyle
	unit         sizeUnit
	noConvert    bool
	longestTasks int
	clusters     map[string]*accountingCluster
}

// An accountingCluster is what sacct's fields need of a cluster.
type accountingCluster struct {
	*standin.Cluster
	// gathers says that it records what processes use.
	gathers bool
	// associations has the number of each user in each account.
	associations map[[2]string]int
}

func accountingClusters(overview *standin.Overview) map[string]*accountingCluster {
	clusters := map[string]*accountingCluster{}
	for i := range overview.Clusters {
		c := &accountingCluster{Cluster: &overview.Clusters[i], associations: map[[2]string]int{}}
		gatherer := setting(c.Cluster, "JobAcctGatherType")
		c.gathers = gatherer != "" && !strings.HasSuffix(gatherer, "/none")
		for _, a := range associations(c.Cluster) {
			c.associations[[2]string{a.user, a.account}] = a.id
		}
		clusters[c.Name] = c
	}
	return clusters
}

// either returns the value of a field that differs for jobs and steps. Nil leaves it empty.
func either(ofJob, ofStep func(entry) string) func(entry) string {
	return func(e entry) string {
		value := ofJob
		if e.step != nil {
			value = ofStep
		}
		if value == nil {
			return ""
		}
		return value(e)
	}
}

func ofJob(value func(entry) string) func(entry) string  { return either(value, nil) }
func ofStep(value func(entry) string) func(entry) string { return either(nil, value) }

// blank is for what the stand-in does not measure, and for what no job of it can ask for.
var blank = fixed[entry]("")

// measured is for a field that a step has once it has ended, where usage is gathered.
func measured(value func(entry) string) func(entry) string {
	return ofStep(func(e entry) string {
		return pick(e.clusters[e.Cluster].gathers && e.step.End != 0, value(e), "")
	})
}

func (e entry) suffix() string {
	if e.step == nil {
		return ""
	}
	return "." + stepName(e.step)
}

func (e entry) started() bool { return e.NodeList != "" }

func (e entry) date(d standin.Date) string { return e.dates.print(d, "Unknown") }

// span returns when the job or the step began and ended.
func (e entry) span() (start, end standin.Date) {
	if e.step != nil {
		return e.step.Start, e.step.End
	}
	return e.Start, e.End
}

func (e entry) start() string {
	start, end := e.span()
	return pick(start == 0 && end != 0, "None", e.date(start))
}

func (e entry) end() string {
	_, end := e.span()
	return e.date(end)
}

func (e entry) elapsed() int64 {
	start, end := e.span()
	return elapsed(&standin.Attempt{Start: start, End: end}, e.dates.now)
}

// reserved returns the seconds for which the job was eligible and waited.
func (e entry) reserved() int64 {
	if e.Eligible == 0 {
		return 0
	}
	return seconds(e.Eligible, cmp.Or(e.Start, e.End, e.dates.now))
}

// held returns what the job or the step has got, or what a job asks for that has not started.
func (e entry) held() tres {
	if e.step != nil {
		return stepTRES(e.step, &e.Attempt)
	}
	return attemptTRES(&e.Attempt)
}

// asked returns what the job asks for, which is less than it gets of nodes of its own.
func (e entry) asked() tres {
	t := attemptTRES(&e.Attempt)
	if e.Detail.Tasks > 0 {
		t.cpus = min(t.cpus, e.Detail.Tasks*e.cpusPerTask())
		t.billing = t.cpus
	}
	if e.Detail.MemoryPerCPU > 0 && !e.request().AllMemory {
		t.memory = e.Detail.MemoryPerCPU * int64(t.cpus)
	}
	return t
}

// memoryUnit returns the unit for memory that is kept in another.
func (e entry) memoryUnit(kept sizeUnit) sizeUnit {
	if e.noConvert && e.unit == 0 {
		return kept
	}
	return e.unit
}

func (e entry) state() string {
	switch {
	case e.step != nil && (e.step.State != standin.Cancelled || !e.step.ByUser):
		return string(e.step.State)
	case e.step != nil, e.State == standin.Cancelled && e.Detail.ByUser:
		return "CANCELLED by " + number(e.Detail.UID)
	}
	return string(e.State)
}

// exitCode is the script's only for a job that has ended by itself. The steps on a node
// that failed have none.
func (e entry) exitCode() string {
	switch {
	case e.step != nil && e.State == standin.NodeFail && e.step.State == standin.Cancelled:
		return ""
	case e.step != nil:
		return exitPair(e.step.Exit.Code, e.step.Exit.Signal)
	case e.State == standin.Failed || e.State == standin.OutOfMemory:
		return exitPair(e.ExitCode, e.Signal)
	}
	return "0:0"
}

// blockedBy returns the reason that kept the job from being eligible. Accounting has no other.
func (e entry) blockedBy() string {
	switch {
	case e.started():
	case strings.HasPrefix(e.Reason, "Dependency"):
		return "Dependency"
	case strings.HasPrefix(e.Reason, "JobHeld") || strings.HasPrefix(e.Reason, "Partition") || e.Reason == "BeginTime" && e.Restarts == 0:
		return e.Reason
	}
	return "None"
}

func (e entry) flags() string {
	// The spelling is Slurm's.
	return pick(e.started(), pick(e.Detail.Backfilled, "SchedBackfill,", "SchedMain,"), "") + "StartRecieved"
}

// timeLimit prints the limit in a style. A job takes its partition's longest only as it starts.
func (e entry) timeLimit(style func(int64) string) string {
	hasDefault := slices.ContainsFunc(e.clusters[e.Cluster].Partitions, func(p standin.Partition) bool {
		return p.Name == e.Partition && p.DefaultTime != 0
	})
	if !e.started() && e.request().Limit == 0 && !hasDefault {
		return "Partition_Limit"
	}
	return limit(e.Limit, style, "UNLIMITED")
}

// processorTime prints a part of the real time that the step has computed, or all the job's steps.
func processorTime(part func(standin.Exit) protocol.Duration) func(entry) string {
	return func(e entry) string {
		var total protocol.Duration
		for i := range e.Detail.Steps {
			if e.clusters[e.Cluster].gathers && (e.step == nil || e.step == &e.Detail.Steps[i]) {
				total += part(e.Detail.Steps[i].Exit)
			}
		}
		s, ms := wholeSeconds(total), total/protocol.Millisecond%1000
		if s >= 3600 || ms == 0 {
			return fullSpan(s)
		}
		return fmt.Sprintf("%02d:%02d.%03d", s/60, s%60, ms)
	}
}

func (e entry) cpusText() string { return number(e.held().cpus) }

func (e entry) nodesText() string { return number(e.held().nodes) }

func (e entry) cpuSeconds() int64 { return e.elapsed() * int64(e.held().cpus) }

func (e entry) peakMemory() string { return e.memoryUnit('K').kilobytes(e.step.Exit.MaxRSS) }

func (e entry) firstNode() string { return firstHost(e.step.NodeList) }

// meanProcessorTime returns that of a task of the step.
func (e entry) meanProcessorTime() string {
	return fullSpan(wholeSeconds(e.step.Exit.UserCPU+e.step.Exit.SystemCPU) / int64(max(e.step.Tasks, 1)))
}

func (e entry) noFrequency() string {
	return pick(e.step != nil && e.step.Number == standin.BatchStep, "0", "Unknown")
}

func (e entry) noEnergy() string { return pick(e.step == nil && e.started(), "", "0") }

func sacctText(title string, width int, value func(entry) string) column[entry] {
	return column[entry]{title: title, width: width, value: value}
}

func sacctFigure(title string, width int, value func(entry) string) column[entry] {
	return column[entry]{title: title, width: width, value: value, overflow: runOver}
}

func sacctDate(title string, value func(entry) string) column[entry] {
	return column[entry]{title: title, width: 19, value: value, overflow: cutOff}
}

// sacctColumns returns all columns, in the order in which abbreviations are tried.
func sacctColumns() columns[entry] {
	return columns[entry]{
		sacctText("Account", 10, func(e entry) string { return e.Account }),
		sacctText("AdminComment", 15, blank),
		sacctFigure("AllocCPUS", 10, entry.cpusText),
		sacctText("AllocNodes", 10, func(e entry) string { return pick(e.started(), e.nodesText(), "0") }),
		sacctText("AllocTRES", 10, func(e entry) string { return pick(e.started(), e.held().sorted(e.memoryUnit('M')), "") }),
		sacctFigure("AssocID", 7, func(e entry) string { return number(e.clusters[e.Cluster].associations[[2]string{e.User, e.Account}]) }),
		sacctText("AveCPU", 10, measured(entry.meanProcessorTime)),
		sacctText("AveCPUFreq", 10, ofStep(fixed[entry]("0"))),
		sacctText("AveDiskRead", 14, blank),
		sacctText("AveDiskWrite", 14, blank),
		sacctText("AvePages", 10, blank),
		sacctText("AveRSS", 10, measured(entry.peakMemory)),
		sacctText("AveVMSize", 10, blank),
		sacctText("BlockID", 16, blank),
		sacctText("Cluster", 10, func(e entry) string { return e.Cluster }),
		sacctText("Comment", 14, ofJob(func(e entry) string {
			stored := strings.Contains(strings.ToLower(setting(e.clusters[e.Cluster].Cluster, "AccountingStoreFlags")), "job_comment")
			return pick(stored, e.request().Comment, "")
		})),
		sacctText("Constraints", 19, ofJob(entry.features)),
		sacctText("ConsumedEnergy", 14, entry.noEnergy),
		sacctFigure("ConsumedEnergyRaw", 17, entry.noEnergy),
		sacctText("Container", 19, blank),
		sacctFigure("CPUTime", 10, func(e entry) string { return fullSpan(e.cpuSeconds()) }),
		sacctFigure("CPUTimeRAW", 10, func(e entry) string { return number(e.cpuSeconds()) }),
		sacctFigure("DBIndex", -10, func(e entry) string { return number(e.ID) }),
		sacctText("DerivedExitCode", 15, ofJob(func(e entry) string {
			exit := derivedExit(e.Detail.Steps)
			return exitPair(exit.Code, exit.Signal)
		})),
		sacctFigure("Elapsed", 10, func(e entry) string { return fullSpan(e.elapsed()) }),
		sacctFigure("ElapsedRaw", 10, func(e entry) string { return number(e.elapsed()) }),
		sacctDate("Eligible", either(func(e entry) string { return e.date(e.Eligible) }, entry.start)),
		sacctDate("End", entry.end),
		sacctText("ExitCode", 8, entry.exitCode),
		sacctText("Flags", 19, ofJob(entry.flags)),
		sacctFigure("GID", 6, ofJob(func(e entry) string { return number(e.Detail.GID) })),
		sacctText("Group", 9, ofJob(func(e entry) string { return e.Detail.Group })),
		sacctText("JobID", -12, func(e entry) string { return e.displayID(e.longestTasks) + e.suffix() }),
		sacctText("JobIDRaw", -12, func(e entry) string { return number(e.rawID()) + e.suffix() }),
		sacctText("JobName", 10, either(func(e entry) string { return e.Name }, func(e entry) string { return e.step.Name })),
		sacctText("Layout", 9, ofStep(func(e entry) string { return distribution(e.step) })),
		sacctText("MaxDiskRead", 12, blank),
		sacctText("MaxDiskReadNode", 15, blank),
		sacctText("MaxDiskReadTask", 15, blank),
		sacctText("MaxDiskWrite", 12, blank),
		sacctText("MaxDiskWriteNode", 16, blank),
		sacctText("MaxDiskWriteTask", 16, blank),
		sacctText("MaxPages", 8, blank),
		sacctText("MaxPagesNode", 12, blank),
		sacctText("MaxPagesTask", 14, blank),
		sacctText("MaxRSS", 10, measured(entry.peakMemory)),
		sacctText("MaxRSSNode", 10, measured(entry.firstNode)),
		sacctText("MaxRSSTask", 10, measured(fixed[entry]("0"))),
		sacctText("MaxVMSize", 10, blank),
		sacctText("MaxVMSizeNode", 14, blank),
		sacctText("MaxVMSizeTask", 14, blank),
		sacctText("McsLabel", 12, blank),
		sacctText("MinCPU", 10, blank),
		sacctText("MinCPUNode", 10, blank),
		sacctText("MinCPUTask", 10, blank),
		sacctFigure("NCPUS", 10, entry.cpusText),
		sacctText("NNodes", 8, entry.nodesText),
		sacctText("NodeList", 15, either(
			func(e entry) string { return cmp.Or(e.NodeList, "None assigned") },
			func(e entry) string { return e.step.NodeList })),
		sacctFigure("NTasks", 8, ofStep(func(e entry) string { return number(e.step.Tasks) })),
		sacctText("Partition", 10, ofJob(func(e entry) string { return e.Partition })),
		sacctFigure("Priority", 10, ofJob(func(e entry) string { return number(e.Priority) })),
		sacctText("QOS", 10, ofJob(func(e entry) string { return e.QOS })),
		sacctFigure("QOSRAW", 6, ofJob(func(e entry) string { return number(slices.Index(qosNames(e.clusters[e.Cluster].Cluster), e.QOS) + 1) })),
		sacctText("Reason", 22, ofJob(entry.blockedBy)),
		sacctText("ReqCPUFreq", 10, entry.noFrequency),
		sacctText("ReqCPUFreqGov", 13, entry.noFrequency),
		sacctText("ReqCPUFreqMax", 13, entry.noFrequency),
		sacctText("ReqCPUFreqMin", 13, entry.noFrequency),
		sacctFigure("ReqCPUS", 8, either(func(e entry) string { return number(e.asked().cpus) }, entry.cpusText)),
		sacctText("ReqMem", 10, ofJob(func(e entry) string { return e.memoryUnit('M').megabytes(e.asked().memory) })),
		sacctText("ReqNodes", 8, entry.nodesText),
		sacctText("ReqTRES", 10, ofJob(func(e entry) string { return e.asked().sorted(e.memoryUnit('M')) })),
		sacctText("Reservation", 20, blank),
		sacctText("ReservationId", 8, blank),
		sacctFigure("Reserved", 10, ofJob(func(e entry) string { return fullSpan(e.reserved()) })),
		sacctFigure("ResvCPU", 10, ofJob(func(e entry) string { return fullSpan(e.reserved() * int64(e.asked().cpus)) })),
		sacctFigure("ResvCPURAW", 10, ofJob(func(e entry) string { return number(max(e.reserved(), 0) * int64(e.asked().cpus)) })),
		sacctDate("Start", entry.start),
		sacctText("State", 10, entry.state),
		sacctDate("Submit", either(func(e entry) string { return e.date(e.Submit) }, entry.start)),
		sacctText("SubmitLine", 20, ofJob(func(e entry) string { return e.request().SubmitLine })),
		sacctFigure("Suspended", 10, fixed[entry](fullSpan(0))),
		sacctText("SystemComment", 15, blank),
		sacctText("SystemCPU", 10, processorTime(func(e standin.Exit) protocol.Duration { return e.SystemCPU })),
		sacctText("Timelimit", 10, ofJob(func(e entry) string { return e.timeLimit(fullSpan) })),
		sacctText("TimelimitRaw", 10, ofJob(func(e entry) string { return e.timeLimit(func(s int64) string { return number(s / 60) }) })),
		sacctText("TotalCPU", 10, processorTime(func(e standin.Exit) protocol.Duration { return e.UserCPU + e.SystemCPU })),
		sacctText("TRESUsageInAve", 14, blank),
		sacctText("TRESUsageInMax", 14, blank),
		sacctText("TRESUsageInMaxNode", 18, blank),
		sacctText("TRESUsageInMaxTask", 18, blank),
		sacctText("TRESUsageInMin", 14, blank),
		sacctText("TRESUsageInMinNode", 18, blank),
		sacctText("TRESUsageInMinTask", 18, blank),
		sacctText("TRESUsageInTot", 14, blank),
		sacctText("TRESUsageOutAve", 15, blank),
		sacctText("TRESUsageOutMax", 15, blank),
		sacctText("TRESUsageOutMaxNode", 19, blank),
		sacctText("TRESUsageOutMaxTask", 19, blank),
		sacctText("TRESUsageOutMin", 15, blank),
		sacctText("TRESUsageOutMinNode", 19, blank),
		sacctText("TRESUsageOutMinTask", 19, blank),
		sacctText("TRESUsageOutTot", 15, blank),
		sacctFigure("UID", 6, ofJob(func(e entry) string { return number(e.Detail.UID) })),
		sacctText("User", 9, ofJob(func(e entry) string { return e.User })),
		sacctText("UserCPU", 10, processorTime(func(e standin.Exit) protocol.Duration { return e.UserCPU })),
		sacctText("WCKey", 10, blank),
		sacctFigure("WCKeyID", 10, ofJob(fixed[entry]("0"))),
		sacctText("WorkDir", 20, ofJob(func(e entry) string { return e.request().Dir })),
	}
}
