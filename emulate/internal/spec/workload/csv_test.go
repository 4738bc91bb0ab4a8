package workload

import (
	"strings"
	"testing"
)

func csvReadings() []reading {
	const (
		clean = "id,submit,nodes,runtime,walltime\na,0,2,90.5,5400\nb,1500,1024,60,\n"
		jobs  = "a 0s 2 90.5s/5400s, b 1500s 1024 60s/0s"
		dated = "1 0s 1 1s/0s, 2 91800s 1 1s/0s"
	)
	dates := func(first, second string) string { return "submit;runtime\n" + first + ";1\n" + second + ";1\n" }
	return []reading{
		{name: "clean", text: clean, jobs: jobs},
		{name: "tabs", text: strings.ReplaceAll(clean, ",", "\t"), jobs: jobs},
		{name: "blanks", text: "id submit nodes runtime walltime\na  0 2 90.5 90m\nb 25m 1K 1m -\n", jobs: jobs},
		{name: "markdown", text: "| id | submit | nodes | runtime | walltime |\n|--|--|--|--|--|\n| a | 0 | 2 | 90.5 | 1:30:00 |\n| b | 1500 | 1024 | 60 | |\n", jobs: jobs},
		{name: "decimal commas", text: "sep=;\nid;submit;nodes;runtime;walltime\na;0;2;90,5;1,5 h\nb;1.500;1\u00a0024;60;UNLIMITED\n", jobs: jobs},
		{name: "thousands", text: "id,submit,nodes,runtime,walltime\na,0,2.0,90.5,\"5,400\"\nb,\"1,500\",\"1,024\",60,-1\n", jobs: jobs},
		{name: "other words", text: "Run Time,CPUs,Job ID,Time limit (min),ARRIVAL_MS\n90.5,2,a,90,0\n0:01:00,1024,b,n/a,1.5e6\n", jobs: jobs},
		{name: "index column", text: ";id;submit;nodes;runtime;walltime;;\n0;a;0;2;90.5;0-01:30:00;;\n1;b;1500;1024;60\n;;;;;;;\n", jobs: jobs},
		{name: "title", text: "Job runtime report,,,,\n,,,,\n" + clean, jobs: jobs, says: "ignored 1 line: text above the table (line 1)"},
		{name: "sum", text: clean + "Total:,1500,1026,150.5,5400\n", jobs: jobs, says: "ignored 1 line: a sum (line 4)"},
		{name: "footer", text: clean + "Exported on Monday\n", jobs: jobs, says: "skipped 1 row: no positive run time (line 4)"},
		{name: "joined files", text: strings.Replace(clean, "b,", "# more\n\ufeffid,submit,nodes,runtime,walltime\nb,", 1), jobs: jobs, says: "the header again (line 4)"},
		{name: "quotes", text: "\"id\", \"note\", \"runtime\"\n\"a,\"\"1\"\"\", \"two\nlines\", \"5\"\nb,5\" disk,\n", jobs: `a,"1" 0s 1 5s/0s`, says: "no positive run time (line 4)"},
		{name: "names of two words", text: "Each job with nodes and runtime\nJob ID\tRuntime\na\t5\n", jobs: "a 0s 1 5s/0s"},
		{name: "memory with no unit", text: "runtime,cpus,mem\n5,2,4096\n5,2,4GB\n", Options: Options{Shared: true}, jobs: "1 0s 1 5s/0s, 2 0s 1 5s/0s", says: "1 job: its memory has no unit"},
		{name: "underscores", text: "submit_time,job_id,run_time\n1,a,5\n", jobs: "a 1s 1 5s/0s"},
		{name: "misspelt", text: "id,nodse,runtime\na,4,5\n", jobs: "a 0s 1 5s/0s", says: "every job takes one node ignored the columns nodse"},
		{name: "a column that may be the width", text: "id,runtime,cores_used\na,5,4\n", fault: `log:1: no column is named nodes or cpus, and "cores_used" may be`},
		{name: "columns that are no width", text: "id,runtime,cpu_time,nodelist\na,5,4,n1\n", jobs: "a 0s 1 5s/0s", says: "ignored the columns cpu_time, nodelist"},
		{name: "names like a sum and a comment", text: "name,id,runtime\nsum,a,1\n#x,b,1\n# a note\nTotal,,2\n", jobs: "a 0s 1 1s/0s, b 0s 1 1s/0s", says: "a sum (line 5)"},
		{name: "sacct's words with seconds", text: "job_id,submit,elapsed,time_limit,nnodes\na,0,30,600,3\n", jobs: "a 0s 3 30s/600s"},
		{name: "Python's durations", text: "id,runtime\na,1 days 02:00:00\nb,\"1 day, 0:00:00.5\"\n", jobs: "a 0s 1 93600s/0s, b 0s 1 86400.5s/0s"},
		{name: "milliseconds", text: "submit (ms),runtime\n1652111621288,1\n", jobs: "1 1652111621.288s 1 1s/0s"},
		{
			name: "shared nodes", Options: Options{Shared: true}, text: "id,user,queue,submit,eligible,start,runtime,nodes,cpus,memory (KiB),gpus\na,ann,short,1,3,4,1,2,16,4,2\n",
			details: "a User=ann Partition=short Cores=8 Memory=2048 GPUs=1 Until=3s Wait=3s Held=2s",
		},
		{name: "nine numbers are not SWF", text: "id a b runtime c d e f g\n1 2 3 4 5 6 7 8 9\n", jobs: "1 0s 1 4s/0s"},
		{name: "flop", text: "id,flop (Gflop),runtime\na,2.5,\nb,1T,\nc,,4\n", jobs: "a 0s 1 2.5e+09f/0s, b 0s 1 1e+12f/0s, c 0s 1 4s/0s"},
		{name: "start and end", text: "id,start,end\na,2024-01-31 23:00,2024-02-01 01:00\n", jobs: "a 0s 1 7200s/0s"},
		{name: "unit", text: "nodes,cores,runtime\n2,64,1\n", Options: Options{Unit: UnitCPU}, jobs: "1 0s 64 1s/0s"},
		{name: "to", text: "id,to,site,runtime\na,x,y,1\n", jobs: "a 0s 1 1s/0s x"},
		{name: "site", text: "id,site,runtime\na,y,1\n", Options: Options{Partitions: true}, jobs: "a 0s 1 1s/0s y"},
		{name: "accents typed in two ways", text: "to,runtime\n\u00e9,1\ne\u0301,1\n", jobs: "1 0s 1 1s/0s \u00e9, 2 0s 1 1s/0s \u00e9"},
		{name: "a site in two spellings", text: "to,runtime\na,1\nA.,1\n", jobs: "1 0s 1 1s/0s a, 2 0s 1 1s/0s A.", says: `different sites: "a" and "A." (line 3)`},

		{name: "ISO dates", text: dates("2024-02-28T23:00:00Z", "2024-03-01 02:30+02:00"), jobs: dated},
		{name: "American dates", text: dates("3/12/24 11:00 PM", "3/14/24 12:30:00 am"), jobs: dated},
		{name: "German dates", text: dates("01.02.2024", "02.02.2024 01:30"), jobs: dated},
		{name: "named months", text: dates("Feb 1, 2024", "2-feb-24 1:30"), jobs: dated},
		{name: "a later date settles it", text: dates("12/03/2024", "13/03/2024 01:30"), jobs: dated},
		{name: "the user settles it", text: dates("01/02/2024", "01/03/2024 01:30"), Options: Options{Dates: MonthFirst}, jobs: dated},
		{name: "ambiguous date", text: dates("01/02/2024", "01/03/2024"), fault: `log:2: column "submit": "01/02/2024" may begin with the day or the month`},
		{name: "no such day", text: dates("2024-02-30", "2024-03-01"), fault: "it is no date"},
		{name: "dates and numbers", text: dates("2024-02-01", "5"), fault: "log:3: of the submit times here and on line 2, only one is a date"},
		{name: "day numbers", text: dates("45352", "45353,0625"), fault: "a number of days"},
		{name: "seconds like day numbers", text: "submit (s),runtime\n45352.5,1\n", jobs: "1 45352.5s 1 1s/0s"},

		{name: "a point is a point", text: "id,runtime\na,1.234\n", jobs: "a 0s 1 1.234s/0s"},
		{name: "a later number settles it", text: "id;runtime\na;1,234\nb;0,5\n", jobs: "a 0s 1 1.234s/0s, b 0s 1 0.5s/0s"},
		{name: "the user settles the mark", text: "id;runtime\na;1,234\n", Options: Options{Decimal: DecimalPoint}, jobs: "a 0s 1 1234s/0s"},
		{name: "ambiguous point", text: "id;runtime\n0.5;1.234\n", fault: `"1.234" may be 1.234 or 1234`},
		{name: "ambiguous comma", text: "id,runtime\na,\"1,234\"\n", fault: `"1,234" may be 1234 or 1.234`},
		{name: "ambiguous with a unit", text: "id,runtime\na,\"1,234 s\"\n", fault: `"1,234" may be`},
		{name: "ambiguous clock", text: "id,runtime\na,1:30\n", fault: "hours and minutes, or minutes and seconds"},
		{name: "bare decimal comma", text: "id,runtime\na,1,5\n", fault: "log:2: the row has 3 cells and the header 2"},
		{name: "open quote", text: "id,runtime,note\na,1,\"x\nb,2,y\n", fault: "log:2: a quotation mark opens a cell"},
		{name: "unknown unit", text: "id,runtime (ticks)\na,1\n", fault: `"1ticks" is not a duration`},
		{name: "half a node", text: "nodes,runtime\n1.5,1\n", fault: "not a whole number"},
		{name: "no run time", text: "id,submit\na,0\n", fault: "log:1: no column says how long"},
		{name: "column twice", text: "id,runtime,Runtime\na,1,2\n", fault: "two columns are named"},
		{name: "no id", text: "id,runtime\n,1\n", fault: "log:2: the job has no id"},
		{name: "runtime and flop", text: "flop,runtime\n1G,1\n", fault: "keep one"},
	}
}

func TestCSV(t *testing.T) { checkReadings(t, "csv", csvReadings()) }
func FuzzCSV(f *testing.F) { fuzzReader(f, csvReadings()) }
