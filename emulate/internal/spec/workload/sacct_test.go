package workload

import (
	"strings"
	"testing"
)

func sacctReadings() []reading {
	const (
		header = "JobID|JobName|State|Submit|Start|Elapsed|Timelimit|NNodes|NCPUS\n"
		clean  = header +
			"8|a|CANCELLED by 51|2024-03-01T00:01:00|2024-03-01T00:02:00|1-00:00:01|2-00:00:00|1K|2K\n" +
			"8.batch|batch|CANCELLED|2024-03-01T00:02:00|2024-03-01T00:02:00|1-00:00:02||1|2\n" +
			"7_3|b|COMPLETED|2024-03-01T00:00:00|2024-03-01T00:00:00|01:30|Partition_Limit|2|8\n"
		jobs = "7_3 0s 2 90s/0s, 8 60s 1024 86401s/172800s"
		day  = "2024-03-01T00:00:00"
	)
	row := func(id, state, start, elapsed string) string {
		return strings.Join([]string{id, "x", state, day, start, elapsed, "UNLIMITED", "1", "1\n"}, "|")
	}
	xdmod := func(qos, resources string) string {
		return "5|5|c|debug|" + qos + "acct|grp|1|ann|2|" + strings.Repeat(day+"|", 4) + "00:10:00|0:0|COMPLETED|2|16|16|1Gn|" + resources + "|01:00:00|n[1-2]|a|b\n"
	}
	return []reading{
		{name: "parsable2", text: clean, jobs: jobs, says: "folded into their jobs: 1"},
		{name: "parsable", text: strings.ReplaceAll(clean, "\n", "|\n"), jobs: jobs},
		{name: "own delimiter", text: strings.ReplaceAll(clean, "|", "@@"), jobs: jobs},
		{name: "long delimiter", text: strings.ReplaceAll(clean, "|", ";|;"), jobs: jobs},
		{name: "commas in capitals", text: strings.ToUpper(strings.ReplaceAll(clean, "|", ",")), jobs: jobs},
		{name: "with the command", text: "$ sacct -P -o JobID,Submit\n" + clean, jobs: jobs, says: "text above the table"},
		{name: "delimiter in a name", text: strings.Replace(clean, "|a|", `|"cat | wc|`, 1), jobs: jobs},
		{name: "cpus", text: clean, Options: Options{Unit: UnitCPU}, jobs: "7_3 0s 8 90s/0s, 8 60s 2048 86401s/172800s"},
		{name: "only cpus", text: "AllocCPUS|Elapsed|Submit|JobID\n3|00:00:05|" + day + "|1\n", jobs: "1 0s 3 5s/0s", says: "each CPU becomes a node"},
		{name: "raw", text: "JobIDRaw|Submit|ElapsedRaw|TimelimitRaw|AllocTRES\n1|1709251200|30|2|cpu=8,mem=4G,node=2\n", jobs: "1 0s 2 30s/120s"},
		{name: "start and end", text: "JobID|Submit|Start|End|ReqNodes\n1|" + day + "|" + day + "|2024-03-01T00:00:09|2-4\n2|" + day + "|" + day + "|Unknown|1\n", jobs: "1 0s 2 9s/0s", says: "no positive run time (line 3)"},
		{
			name: "fixed width", Options: Options{Partitions: true}, jobs: "1 0s 2 5s/0s gpu, 2 0s 1 6s/60s gpu", text: "" +
				"JobID           JobName  Partition              Submit    Elapsed  Timelimit   NNodes \n" +
				"------------ ---------- ---------- ------------------- ---------- ---------- -------- \n" +
				"1            my long n+        gpu 2024-03-01T00:00:00   00:00:05 Partition+        2 \n" +
				"1.extern         extern            2024-03-01T00:00:00   00:00:05                   2 \n" +
				"2                  Zoë        gpu 2024-03-01T00:00:00   00:00:06   00:01:00        1 \n",
		},
		{name: "cut short", text: "JobID Submit Elapsed NNodes\n----- ------ ------- ------\n1     2024-+ 0:00:01      1\n", fault: `"2024-+" is cut short; run sacct with --parsable2`},
		{name: "XDMoD", text: xdmod("normal|", "cpu=16|cpu=16"), jobs: "5 0s 2 600s/3600s"},
		{name: "XDMoD without QOS", text: xdmod("", "|cpu=16|cpu=16"), jobs: "5 0s 2 600s/3600s"},
		{name: "XDMoD of 25 fields", text: xdmod("", "|cpu=16"), jobs: "5 0s 2 600s/3600s"},
		{name: "array", text: header + row("4_[1-5:2,9%2]", "FAILED", day, "00:01"), jobs: "4_1 0s 1 1s/0s, 4_3 0s 1 1s/0s, 4_5 0s 1 1s/0s, 4_9 0s 1 1s/0s"},
		{name: "heterogeneous job", text: header + row("4+0", "FAILED", day, "00:01") + row("4+1", "FAILED", day, "00:01"), jobs: "4+0 0s 1 1s/0s, 4+1 0s 1 1s/0s"},
		{
			name: "not ended", text: header + row("4_[1-99+", "PENDING", "Unknown", "00:00:00") + row("5", "RUNNING", day, "00:01") + row("6.0", "FAILED", day, "00:01"),
			says: "[skipped 1 row: no positive run time (line 2) skipped 1 row: the job was still running (line 3) skipped 1 row: a step that does not follow its job (line 4)]",
		},
		{
			name: "queued again, and dumped twice", jobs: "4 0s 1 1s/0s, 4#2 0s 1 2s/0s", says: "an earlier row has too (line 4)",
			text: header + row("4", "REQUEUED", day, "00:01") + strings.Repeat(row("4", "COMPLETED", "2024-03-01T01:00:00", "00:02"), 2),
		},
		{
			name: "rows that come twice do not count toward the limit", Options: Options{Limit: 3}, says: "an earlier row has too (lines 3, 5)",
			text: header + strings.Repeat(row("1", "FAILED", day, "00:01"), 2) + strings.Repeat(row("2", "FAILED", day, "00:01"), 2) + strings.Repeat(row("3", "FAILED", day, "00:01"), 2),
			jobs: "1 0s 1 1s/0s, 2 0s 1 1s/0s, 3 0s 1 1s/0s",
		},
		{name: "renamed columns", text: strings.Replace(clean, "JobID|JobName", "Job ID|job_name", 1), jobs: jobs},
		{name: "a limit with no unit", text: "JobID|Submit|ElapsedRaw|Timelimit|NNodes\n1|" + day + "|5|600|1\n", fault: `"600" has no unit`},
		{name: "invalid", text: header + row("4", "FAILED", day, "INVALID") + row("5", "FAILED", day, "-00:00:16"), says: "skipped 2 rows: no positive run time"},
		{name: "line ends in a name", text: strings.Replace(clean, "|a|", "|a\n\n2 b|c\nd|", 1), jobs: jobs, says: "the rest of a cell of free text (lines 4, 5)"},
		{name: "half a row before a whole one", text: header + "9|c\n" + row("4", "FAILED", day, "00:01"), fault: "log:2: the row has 2 cells"},
		{
			name: "an id that may be a step's", fault: "cut to the width of its column", text: "" +
				"JobID              Submit  Elapsed NNodes\n----- ------------------- -------- ------\n1234+ 2024-03-01T00:00:00 00:00:01      1\n",
		},
		{name: "default columns", text: "JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n", fault: "no column Submit, Elapsed; this command prints all that is needed:\n  TZ=UTC sacct"},
		{name: "no cpus", text: "JobID|Submit|Elapsed|NNodes\n", Options: Options{Unit: UnitCPU}, fault: "no column NCPUS"},
		{name: "half a row", text: clean + "9|c|FAILED\n", fault: "log:5: the row has 3 cells and the table 9 columns"},
		{name: "day numbers", text: "JobID,Submit,Elapsed,NNodes\n1,45352.5,00:01,1\n", fault: "a number of days"},
		{name: "vast array", text: header + row("4_[0-999999999]", "FAILED", day, "00:01"), fault: "more than 1000000 tasks"},
		{name: "JSON", text: `{"meta": {"plugin": {}}, "jobs": [{"job_id": 1}]}`, fault: "needs job_id and time.submission"},
	}
}

func TestSacct(t *testing.T) { checkReadings(t, "sacct", sacctReadings()) }
func FuzzSacct(f *testing.F) { fuzzReader(f, sacctReadings()) }
