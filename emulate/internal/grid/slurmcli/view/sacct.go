package view

import (
	"context"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var sacctSyntax = command.Syntax{
	Purpose: "Lists the jobs and steps that accounting knows, by default your own of today.",
	Terse:   true,
	Options: []command.Option{
		{Name: "allusers", Letter: 'a', Help: "everybody's jobs"},
		{Name: "accounts", Letter: 'A', Value: "LIST", Help: "only the jobs of these accounts"},
		{Name: "allocations", Letter: 'X', Help: "jobs without their steps"},
		{Name: "brief", Letter: 'b', Help: "add JobID, State and ExitCode"},
		{Name: "batch-script", Letter: 'B', Help: command.Refused},
		{Name: "completion", Letter: 'c', Help: command.Refused},
		{Name: "constraints", Letter: 'C', Value: "LIST", Help: command.Refused},
		{Name: "delimiter", Value: "TEXT", Help: "what -p and -P print in place of |"},
		{Name: "duplicates", Letter: 'D', Help: "also the attempts before a requeue"},
		{Name: "federation", Help: command.Always},
		{Name: "helpformat", Letter: 'e', Help: "list the fields"},
		{Name: "help-fields", Means: "helpformat"},
		{Name: "endtime", Letter: 'E', Value: "DATE", Help: "only the jobs that were eligible by then"},
		{Name: "env-vars", Help: command.Refused},
		{Name: "file", Letter: 'f', Value: "FILE", Help: command.Refused},
		{Name: "flags", Letter: 'F', Value: "LIST", Help: command.Refused},
		{Name: "gid", Letter: 'g', Value: "LIST", Help: "only the jobs of these groups"},
		{Name: "group", Means: "gid"},
		{Name: "help", Letter: 'h', Help: "print this list"},
		{Name: "local", Help: command.Always},
		{Name: "name", Value: "LIST", Help: "only the jobs with these names"},
		{Name: "nnodes", Letter: 'i', Value: "MIN[-MAX]", Help: "only the jobs with that many nodes"},
		{Name: "ncpus", Letter: 'I', Value: "MIN[-MAX]", Help: "only the jobs with that many CPUs"},
		{Name: "jobs", Letter: 'j', Value: "LIST", Help: "only these, such as 12,14_3,15.batch"},
		{Name: "timelimit-min", Letter: 'k', Value: "TIME", Help: command.Refused},
		{Name: "timelimit-max", Letter: 'K', Value: "TIME", Help: command.Refused},
		{Name: "long", Letter: 'l', Help: "add many fields"},
		{Name: "allclusters", Letter: 'L', Help: "all sites of the grid"},
		{Name: "cluster", Means: "clusters"},
		{Name: "clusters", Letter: 'M', Value: "LIST", Help: "these sites of the grid, or all"},
		{Name: "nodelist", Letter: 'N', Value: "HOSTS", Help: "only the jobs on these nodes"},
		{Name: "noconvert", Help: "memory in the unit in which it is kept"},
		{Name: "units", Value: "K|M|G|T|P", Help: "the unit of memory"},
		{Name: "noheader", Letter: 'n', Help: "leave out the titles"},
		{Name: "fields", Means: "format"},
		{Name: "format", Letter: 'o', Value: "LIST", Help: "the fields, such as JobID,State%20"},
		{Name: "parsable", Letter: 'p', Help: "end each value with |, and neither pad nor cut it"},
		{Name: "parsable2", Letter: 'P', Help: "the same, with no | after the last"},
		{Name: "qos", Letter: 'q', Value: "LIST", Help: "only the jobs with these QOS"},
		{Name: "partition", Letter: 'r', Value: "LIST", Help: "only the jobs in these partitions"},
		{Name: "reason", Letter: 'R', Value: "LIST", Help: command.Refused},
		{Name: "state", Letter: 's', Value: "LIST", Help: "only the jobs in these states between -S and -E"},
		{Name: "starttime", Letter: 'S', Value: "DATE", Help: "only the jobs that had not ended by then"},
		{Name: "truncate", Letter: 'T', Help: "cut starts and ends to -S and -E"},
		{Name: "uid", Means: "user"},
		{Name: "use-local-uid", Help: command.Always},
		command.UsageOption,
		{Name: "user", Letter: 'u', Value: "LIST", Help: "only the jobs of these users"},
		command.VerboseOption,
		command.VersionOption,
		{Name: "wckeys", Letter: 'W', Value: "LIST", Help: command.Refused},
		{Name: "whole-hetjob", Value: "[yes|no]", Help: command.Always},
		{Name: "associations", Letter: 'x', Value: "LIST", Help: command.Refused},
		command.JSONOption,
		command.YAMLOption,
	},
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
	options, operands, err := sacctSyntax.Parse(c)
	switch {
	case err != nil:
		return err
	case len(operands) > 0:
		c.Errorf("Unknown arguments:")
		for _, word := range operands {
			c.Errorf(" %s", word)
		}
		return command.Failed
	case options.Has("helpformat"):
		c.Printf("%s", sacctColumns().listing(19))
		return nil
	}
	options = append(sacctSyntax.FromEnvironment(c, []command.Variable{{Name: "SLURM_CLUSTERS", Option: "clusters"}}), options...)
	chosen, err := sacctFormat(c, options)
	if err != nil {
		return err
	}
	unit, err := sacctUnit(c, options)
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
		style := &accountingStyle{dates: s.dates, unit: unit, noConvert: options.Has("noconvert"), clusters: accountingClusters(overview)}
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
	if standin.CodeOf(err) == standin.AccountingDown {
		return nil, s.NoDatabase(overview, "Problem talking to the database")
	} else if err != nil {
		return nil, err
	}
	if strangers := withoutJobs(f.strangers, listing.Jobs); len(strangers) > 0 {
		return nil, s.Failf("Invalid user id: %s", strangers[0])
	}
	return listing, nil
}

func sacctFormat(c *command.Call, options command.Given) (columns[entry], error) {
	format := items(options, "format")
	if options.Has("brief") {
		format = append(format, splitList(sacctBrief)...)
	} else if options.Has("long") {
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
			return nil, c.Fatalf("AllocGRES has been removed, please use AllocTRES")
		case strings.EqualFold(name, "ReqGRES"):
			return nil, c.Fatalf("ReqGRES has been removed, please use ReqTRES")
		case command.Abbreviates(name, "ALL", 1):
			for _, column := range sacctColumns() {
				expanded = append(expanded, column.title+pick(hasSize, "%"+size, ""))
			}
		default:
			expanded = append(expanded, item)
		}
	}
	chosen, unknown := sacctColumns().choose(expanded)
	if unknown != "" {
		return nil, c.Failf("Invalid field requested: \"%s\"", unknown)
	}
	return chosen, nil
}

func sacctUnit(c *command.Call, options command.Given) (sizeUnit, error) {
	letter := strings.ToUpper(options.Last("units"))
	switch {
	case !options.Has("units"):
		return 0, nil
	case letter == "" || !strings.Contains(sizeLetters, letter[:1]):
		c.Errorf("Invalid unit type '%.1s'. Possible options are '%s'", options.Last("units"), sizeLetters)
		return 0, c.Fatalf("Invalid unit type")
	}
	return sizeUnit(letter[0]), nil
}
