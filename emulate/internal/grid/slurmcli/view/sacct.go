package view

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var sacctSyntax = syntax{
	purpose: "Lists the jobs and steps that accounting knows, by default your own of today.",
	terse:   true,
	options: slices.Concat(tableOptions, []option{
		{name: "accounts", letter: 'A', value: "LIST", help: "only the jobs of these accounts"},
		{name: "allclusters", letter: 'L', help: "all sites of the grid"},
		{name: "allocations", letter: 'X', help: "jobs without their steps"},
		{name: "allusers", letter: 'a', help: "everybody's jobs"},
		{name: "associations", letter: 'x', value: "LIST", help: refused},
		{name: "batch-script", letter: 'B', help: refused},
		{name: "brief", letter: 'b', help: "add JobID, State and ExitCode"},
		{name: "clusters", alias: "cluster", letter: 'M', value: "LIST", help: "these sites of the grid, or all"},
		{name: "completion", letter: 'c', help: refused},
		{name: "constraints", letter: 'C', value: "LIST", help: refused},
		{name: "delimiter", value: "TEXT", help: "what -p and -P print in place of |"},
		{name: "duplicates", letter: 'D', help: "also the attempts before a requeue"},
		{name: "endtime", letter: 'E', value: "DATE", help: "only the jobs that were eligible by then"},
		{name: "env-vars", help: refused},
		{name: "federation", help: always},
		{name: "file", letter: 'f', value: "FILE", help: refused},
		{name: "flags", letter: 'F', value: "LIST", help: refused},
		{name: "format", alias: "fields", letter: 'o', value: "LIST", help: "the fields, such as JobID,State%20"},
		{name: "gid", alias: "group", letter: 'g', value: "LIST", help: "only the jobs of these groups"},
		{name: "helpformat", alias: "help-fields", letter: 'e', help: "list the fields"},
		{name: "jobs", letter: 'j', value: "LIST", help: "only these, such as 12,14_3,15.batch"},
		{name: "json", help: refused},
		{name: "local", help: always},
		{name: "long", letter: 'l', help: "add many fields"},
		{name: "name", value: "LIST", help: "only the jobs with these names"},
		{name: "ncpus", letter: 'I', value: "MIN[-MAX]", help: "only the jobs with that many CPUs"},
		{name: "nnodes", letter: 'i', value: "MIN[-MAX]", help: "only the jobs with that many nodes"},
		{name: "noconvert", help: "memory in the unit in which it is kept"},
		{name: "nodelist", letter: 'N', value: "HOSTS", help: "only the jobs on these nodes"},
		{name: "partition", letter: 'r', value: "LIST", help: "only the jobs in these partitions"},
		{name: "qos", letter: 'q', value: "LIST", help: "only the jobs with these QOS"},
		{name: "reason", letter: 'R', value: "LIST", help: refused},
		{name: "starttime", letter: 'S', value: "DATE", help: "only the jobs that had not ended by then"},
		{name: "state", letter: 's', value: "LIST", help: "only the jobs in these states between -S and -E"},
		{name: "timelimit-max", letter: 'K', value: "TIME", help: refused},
		{name: "timelimit-min", letter: 'k', value: "TIME", help: refused},
		{name: "truncate", letter: 'T', help: "cut starts and ends to -S and -E"},
		{name: "units", value: "K|M|G|T|P", help: "the unit of memory"},
		{name: "use-local-uid", help: always},
		{name: "user", alias: "uid", letter: 'u', value: "LIST", help: "only the jobs of these users"},
		{name: "wckeys", letter: 'W', value: "LIST", help: refused},
		{name: "whole-hetjob", value: "[yes|no]", help: always},
		{name: "yaml", help: refused},
	}),
}

const (
	sacctStandard = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
	sacctBrief    = "JobID,State,ExitCode"
	sacctLong     = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode," +
		"MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS," +
		"Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead," +
		"MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES," +
		"AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode," +
		"TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot"
)

// Sacct is the command of that name.
func Sacct(ctx context.Context, c *command.Call) error {
	options, operands, err := sacctSyntax.parse(c)
	switch {
	case err != nil:
		return err
	case len(operands) > 0:
		c.Errorf("Unknown arguments:")
		for _, word := range operands {
			c.Errorf(" %s", word)
		}
		return command.Failed
	case options.has("helpformat"):
		c.Printf("%s", sacctColumns.listing(19))
		return nil
	}
	options = options.withDefaults(c, [2]string{"SLURM_CLUSTERS", "clusters"})
	chosen, err := sacctFormat(c, options)
	if err != nil {
		return err
	}
	unit, err := sacctUnit(options)
	if err != nil {
		return err
	}
	return withSession(ctx, c, func(s *session) error {
		overview, err := s.overview(ctx)
		if err != nil {
			return err
		}
		filter, err := newAccountingFilter(s, options, overview)
		if err != nil {
			return err
		}
		listing, err := filter.fetch(ctx, s, overview)
		if err != nil {
			return err
		}
		style := &accountingStyle{dates: s.dates, unit: unit, noConvert: options.has("noconvert"), clusters: accountingClusters(overview)}
		style.longestTasks, _ = longestTaskList(c)
		chosen.print(s, newTableStyle(options), filter.lines(listing, style))
		return nil
	})
}

// fetch asks for the jobs that the filter may select.
func (f *accountingFilter) fetch(ctx context.Context, s *session, overview *standin.Overview) (*standin.Listing, error) {
	if overview.AccountingDown {
		return nil, s.NoDatabase(overview, "Problem talking to the database")
	}
	query := standin.Query{Accounting: true, Detail: true, IDs: f.jobs.ids(), Users: f.users, Names: f.names, Since: f.from}
	for _, cluster := range f.clusters {
		query.Clusters = append(query.Clusters, cluster.Name)
	}
	if len(query.Clusters) == 0 {
		return &standin.Listing{}, nil
	}
	listing, err := s.jobs(ctx, query)
	if err == nil && listing.Lag > 0 && query.Since > listing.Now.Add(-listing.Lag) {
		// To accounting, the jobs that ended within the lag still run.
		query.Since = listing.Now.Add(-listing.Lag)
		listing, err = s.jobs(ctx, query)
	}
	if isRefusal(err, standin.AccountingDown) {
		return nil, s.NoDatabase(overview, "Problem talking to the database")
	} else if err != nil {
		return nil, err
	}
	if strangers := withoutJobs(f.strangers, listing.Jobs); len(strangers) > 0 {
		s.Errorf("Invalid user id: %s", strangers[0])
		return nil, command.Failed
	}
	return listing, nil
}

func sacctFormat(c *command.Call, options given) (columns[entry], error) {
	format := options.all("format")
	if options.has("brief") {
		format = append(format, splitList(sacctBrief)...)
	} else if options.has("long") {
		format = append(format, splitList(sacctLong)...)
	}
	if len(format) == 0 {
		format = splitList(pick(c.Getenv("SACCT_FORMAT") != "", c.Getenv("SACCT_FORMAT"), sacctStandard))
	}
	var expanded []string
	for _, item := range format {
		name, size, hasSize := strings.Cut(item, "%")
		switch {
		case strings.EqualFold(name, "AllocGRES"):
			c.Infof("fatal: AllocGRES has been removed, please use AllocTRES")
			return nil, command.Failed
		case strings.EqualFold(name, "ReqGRES"):
			c.Infof("fatal: ReqGRES has been removed, please use ReqTRES")
			return nil, command.Failed
		case command.Abbreviates(name, "ALL", 1):
			for _, column := range sacctColumns {
				expanded = append(expanded, column.title+pick(hasSize, "%"+size, ""))
			}
		default:
			expanded = append(expanded, item)
		}
	}
	chosen, unknown := sacctColumns.choose(expanded)
	if unknown != "" {
		c.Errorf("Invalid field requested: \"%s\"", unknown)
		return nil, command.Failed
	}
	return chosen, nil
}

func sacctUnit(options given) (sizeUnit, error) {
	letter := strings.ToUpper(options.last("units"))
	switch {
	case !options.has("units"):
		return 0, nil
	case letter == "" || !strings.Contains(sizeLetters, letter[:1]):
		return 0, errors.New("--units takes K, M, G, T or P")
	}
	return sizeUnit(letter[0]), nil
}
