package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// selected returns the jobs that the name selects, and how many its id has if it names a task.
func (s *showing) selected(ctx context.Context, only selectors) (jobs []*standin.Job, known int, err error) {
	listing, err := s.session.jobs(ctx, standin.Query{Clusters: []string{s.cluster.Name}, IDs: only.ids(), Detail: true})
	if err != nil {
		return nil, 0, err
	}
	for i := range listing.Jobs {
		if only.selects(&listing.Jobs[i]) {
			jobs = append(jobs, &listing.Jobs[i])
		}
	}
	return jobs, len(listing.Jobs), nil
}

// invalidJob ends the command with the error of one of Slurm's functions.
func (s *showing) invalidJob(function string) error {
	if !s.Quiet {
		s.Linef("%s error: Invalid job id specified", function)
	}
	return command.Failed
}

func (s *showing) jobs(ctx context.Context) error {
	var only selectors
	if s.name != "" {
		job, ok := parseSelector(s.name)
		if !ok || job.step != "" {
			return s.invalidJob("scontrol_print_job")
		}
		only = selectors{job}
	}
	jobs, known, err := s.selected(ctx, only)
	switch {
	case err != nil:
		return err
	case s.name != "" && known == 0:
		return s.invalidJob("slurm_load_jobs")
	case s.name != "" && len(jobs) == 0:
		return s.notFound("Job", s.name)
	case len(jobs) == 0 && !s.Quiet:
		s.line("No jobs in the system")
	}
	records := fold(jobs, only)
	if s.name != "" {
		slices.Reverse(records) // Slurm gives an array's latest record first
	}
	for _, r := range records {
		s.print(s.describeJob(r))
	}
	return nil
}

func (s *showing) describeJob(r record) (p paragraph) {
	d, request := r.Detail, r.request()
	longest, _ := longestTaskList(s.Call)
	array := ""
	if r.Array != 0 {
		array = " ArrayJobId=" + number(r.Array) + " ArrayTaskId=" + r.taskList(longest) +
			pick(r.Throttle > 0, " ArrayTaskThrottle="+number(r.Throttle), "")
	}
	p.add("JobId=%d%s JobName=%s", r.rawID(), array, r.Name)
	p.add("UserId=%s(%d) GroupId=%s(%d) MCS_label=N/A", r.User, d.UID, d.Group, d.GID)
	p.add("Priority=%d Nice=%d Account=%s QOS=%s", r.Priority, request.Nice, orNull(r.Account), orNull(r.QOS))
	p.add("JobState=%s Reason=%s Dependency=%s", r.State, strings.ReplaceAll(r.reason(), " ", "_"), orNull(r.dependency()))
	p.add("Requeue=%s Restarts=%d BatchFlag=%s Reboot=0 ExitCode=%s", bit(r.mayRequeue()), r.Restarts, bit(!request.Interactive), exitPair(r.ExitCode, r.Signal))
	if s.Details > 0 {
		exit := derivedExit(d.Steps)
		p.add("DerivedExitCode=%s", exitPair(exit.Code, exit.Signal))
	}
	p.add("RunTime=%s TimeLimit=%s TimeMin=N/A", fullSpan(elapsed(&r.Attempt, s.dates.now)), limit(r.Limit, fullSpan, "UNLIMITED"))
	p.add("SubmitTime=%s EligibleTime=%s", s.date(r.Submit), s.date(r.Eligible))
	p.add("AccrueTime=%s", s.date(r.accrueDate(s.dates.now)))
	p.add("StartTime=%s EndTime=%s Deadline=N/A", s.date(r.startDate()), s.date(r.endDate()))
	p.add("SuspendTime=None SecsPreSuspend=0 LastSchedEval=%s Scheduler=%s", s.date(r.lastConsidered()), pick(d.Backfilled, "Backfill", "Main"))
	p.add("Partition=%s AllocNode:Sid=localhost:0", r.Partition)
	p = append(p, s.describeResources(r)...)
	p.add("Command=%s", r.commandLine())
	p.add("WorkDir=%s", orNull(request.Dir))
	if request.Comment != "" {
		p.add("Comment=%s ", request.Comment)
	}
	if !request.Interactive {
		stdin, stdout, stderr := r.files()
		p.add("StdErr=%s", stderr)
		p.add("StdIn=%s", stdin)
		p.add("StdOut=%s", stdout)
	}
	p.add("Power=")
	for _, gpus := range []struct {
		per   string
		count int
	}{{"Job", request.GPUs}, {"Node", request.GPUsPerNode}, {"Task", request.GPUsPerTask}} {
		if gpus.count > 0 {
			p.add("TresPer%s=%s", gpus.per, gres("gres:", request.GPUType, gpus.count, ""))
		}
	}
	if request.MailType != "" {
		p.add("MailUser=%s MailType=%s", cmp.Or(request.MailUser, r.User), request.MailType)
	}
	return append(p, "")
}

func (s *showing) describeResources(r record) (p paragraph) {
	request := r.request()
	p.add("ReqNodeList=%s ExcNodeList=%s", orNull(request.NodeList), orNull(request.Exclude))
	p.add("NodeList=%s", r.NodeList)
	nodes := number(r.Nodes)
	if r.NodeList != "" {
		p.add("BatchHost=%s", firstHost(r.NodeList))
	} else if request.Nodes > 0 {
		nodes += "-" + number(cmp.Or(request.MaxNodes, request.Nodes))
	}
	p.add("NumNodes=%s NumCPUs=%d NumTasks=%d CPUs/Task=%d ReqB:S:C:T=0:0:*:*", nodes, r.CPUs, r.Detail.Tasks, r.cpusPerTask())
	p.add("TRES=%s", attemptTRES(&r.Attempt))
	p.add("Socks/Node=* NtasksPerN:B:S:C=%d:0:*:* CoreSpec=*", request.TasksPerNode)
	if s.Details > 0 && len(r.Detail.Shares) > 0 {
		p.add("JOB_GRES=%s", gres("", request.GPUType, r.GPUs, null))
		for _, share := range r.Detail.Shares {
			// The grid counts cores and GPUs, and does not tell them apart.
			p.add("  Nodes=%s CPU_IDs=%s Mem=%d GRES=%s", share.NodeList, firstIndexes(share.Cores), share.Memory>>20,
				pick(share.GPUs > 0, "gpu:"+number(share.GPUs)+"(IDX:"+firstIndexes(share.GPUs)+")", ""))
		}
	}
	p.add("MinCPUsNode=%d MinMemory%s=%s MinTmpDiskNode=0", r.leastCPUs(),
		pick(r.Detail.MemoryPerCPU > 0 && !r.request().AllMemory, "CPU", "Node"), sizeUnit(0).megabytes(r.leastMemory()))
	p.add("Features=%s DelayBoot=00:00:00", orNull(r.features()))
	p.add("OverSubscribe=%s Contiguous=0 Licenses=(null) Network=(null)", r.overSubscribe())
	return p
}

// firstIndexes returns the range of n indexes from zero.
func firstIndexes(n int) string { return "0" + pick(n > 1, "-"+number(n-1), "") }

func (s *showing) steps(ctx context.Context) error {
	var only selectors
	if s.name != "" {
		step, ok := parseSelector(s.name)
		if !ok {
			return s.notFound("Job step", s.name)
		}
		only = selectors{step}
	}
	jobs, _, err := s.selected(ctx, only)
	if err != nil {
		return err
	}
	steps := runningSteps(jobs, only, s.dates)
	if len(steps) == 0 && s.name != "" {
		return s.notFound("Job step", s.name)
	} else if len(steps) == 0 && !s.Quiet {
		s.line("No job steps in the system")
	}
	for _, step := range steps {
		var p paragraph
		p.add("StepId=%s UserId=%d StartTime=%s TimeLimit=UNLIMITED", step.id(), step.job.Detail.UID, s.date(step.Start))
		p.add("State=%s Partition=%s NodeList=%s", step.State, step.job.Partition, step.NodeList)
		p.add("Nodes=%d CPUs=%d Tasks=%d Name=%s Network=(null)", step.Nodes, step.CPUs, step.Tasks, step.Name)
		p.add("TRES=%s", stepTRES(step.Step, &step.job.Attempt))
		p.add("ResvPorts=(null)")
		p.add("CPUFreqReq=Default Dist=%s", distribution(step.Step))
		p.add("SrunHost:Pid=%s:0", s.overview.Owner.Host)
		s.print(p)
	}
	return nil
}
