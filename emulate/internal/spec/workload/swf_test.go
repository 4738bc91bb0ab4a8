package workload

import (
	"fmt"
	"strings"
	"testing"
)

func swfLine(id, submit, runtime, allocated, requested, walltime any) string {
	return fmt.Sprintln(id, submit, -1, runtime, allocated, -1, -1, requested, walltime, "-1 1 ann -1 -1 -1 -1 -1 -1")
}

func swfReadings() []reading {
	const jobs = "1 5s 4 100s/200s, 2 7.5s 2 10.25s/10.25s"
	clean := swfLine(1, 5, 100, 8, 4, 200) + swfLine(2, 7.5, 10.25, 2, -1, -1)
	return []reading{
		{name: "clean", text: "; MaxProcs: 8\n" + clean, jobs: jobs},
		{name: "tabs and blank lines", text: "\n" + strings.ReplaceAll(strings.ReplaceAll(clean, " ", "\t"), "\n", "\r\n \r\n"), jobs: jobs},
		{name: "saved by a spreadsheet", text: strings.NewReplacer(" ", ";", ".", ",").Replace(clean), jobs: jobs},
		{name: "title", text: "Job runtime report\n" + clean, jobs: jobs, says: "ignored 1 line: text above the first job (line 1)"},
		{name: "comment like a header", text: "; job submit wait runtime procs\n" + clean, jobs: jobs},
		{name: "long header", text: strings.Repeat("; a note on the log\n", 10_000) + clean, jobs: jobs},
		{name: "comments are no jobs", text: "; a\n; b\n" + swfLine(0, 0, 0, 1, 1, 1) + clean, Options: Options{Limit: 1}, jobs: "1 5s 4 100s/200s", says: "skipped 1 row"},
		{name: "unsorted", text: swfLine(1, 9, 1, 1, 1, 1) + swfLine(3, 2, 1, 1, 1, 1) + swfLine(2, 2, 1, 1, 1, 1), jobs: "3 2s 1 1s/1s, 2 2s 1 1s/1s, 1 9s 1 1s/1s"},
		{
			name: "skips", text: swfLine(1, 0, -1, 1, 1, 1) + swfLine(2, 0, 1, 0, -1, 1) + swfLine(3, -1, 1, 1, 1, 1) + swfLine(4, 0, 0, 1, 1, 1),
			says: "[skipped 2 rows: no positive run time (lines 1, 4) skipped 1 row: no width (line 2) skipped 1 row: negative submit time (line 3)]",
		},
		{
			name: "interrupted job", text: swfLine(1, 0, 30, 1, 1, 40) + "1 0 0 10 1 -1 -1 1 40 -1 2 1 1 1 1 1 1 1\n1 -1 5 20 1 -1 -1 1 40 -1 3 1 1 1 1 1 1 1\n",
			jobs: "1 0s 1 30s/40s", says: "skipped 2 rows: a part of a job",
		},
		{
			name: "partitions", Options: Options{Partitions: true},
			text: "; Partition: 1 ce.org\n; Partition: 2 is for tests\n" +
				"1 0 0 1 1 -1 -1 1 1 -1 1 1 1 1 1 1 -1 -1\n2 0 0 1 1 -1 -1 1 1 -1 1 1 1 1 1 2 -1 -1\n" + swfLine(3, 0, 1, 1, 1, 1),
			jobs: "1 0s 1 1s/1s ce.org, 2 0s 1 1s/1s partition-2, 3 0s 1 1s/1s",
		},
		{
			name: "parts without a sum", says: "1 job: it was interrupted", jobs: "1 0s 1 30s/30s, 2 1s 1 5s/5s",
			text: "1 0 0 10 1 -1 -1 1 -1 -1 2 1 1 1 1 1 -1 -1\n" + swfLine(2, 1, 5, 1, 1, 5) + "1 -1 5 20 1 -1 -1 1 -1 -1 3 1 1 1 1 1 -1 -1\n",
		},
		{
			name: "terms, waits and think time", text: "; Queue: 2 long\n1 0 9 1 4 -1 -1 4 1 2048 1 7 3 1 2 -1 -1 -1\n2 0 -1 1 1 -1 -1 1 1 -1 1 -1 -1 1 -1 5 1 30\n",
			details: "1 User=7 Account=3 QOS=long Partition=long Wait=9s Owner=holder; 2 Partition=partition-5 AfterAny=[1] Delay=30s",
		},
		{
			name: "processors are tasks on shared nodes", Options: Options{Shared: true}, text: "1 0 -1 1 4 -1 -1 4 1 2 1 -1 -1 -1 -1 -1 -1 -1\n",
			details: "1 Tasks=4 CoreMemory=2048",
		},
		{
			name: "a preceding job that is not there", text: "2 50 -1 1 1 -1 -1 1 1 -1 1 -1 -1 1 -1 -1 2 30\n",
			details: "2 Owner=holder", says: "1 job: a dependency on a job that is not among the earlier ones",
		},
		{name: "cut short", text: clean + "3 9 -1 100 8 -1 -1 4 20", fault: "log:3: a row of an SWF log has 18 fields, and this has 9"},
		{name: "first row lacks a field", text: clean[2:], fault: "log:2: this row has 18 fields, and the first has only 17"},
		{name: "few fields", text: "1 0 0 100\n", fault: "log:1: a row of an SWF log has 18 fields, and this has 4"},
		{name: "no number", text: clean + swfLine(3, 9, "NaN", 1, 1, 1), fault: `log:3: field 4 (run time): "NaN" is not a number`},
		{name: "too wide", text: swfLine(1, 0, 1, 1, 100_000_001, 1), fault: "more than 100000000"},
		{name: "same id", text: clean + swfLine(1, 9, 1, 1, 1, 1), fault: `log:3: job id "1" is already used on line 1`},
		{name: "unit", text: clean, Options: Options{Unit: UnitNode}, fault: "counts processors"},
	}
}

func TestSWF(t *testing.T) { checkReadings(t, "swf", swfReadings()) }
func FuzzSWF(f *testing.F) { fuzzReader(f, swfReadings()) }

func TestSWFMachine(t *testing.T) {
	for header, want := range map[string]int{
		"; MaxNodes: 4\n; MaxProcs: 16\n": 16, "; MaxProcs: -1\n;maxnodes:4 (two racks)\n": 4, "; MaxProcs: 1,024\n": 1024, "; Note: MaxProcs: 3\n": 0,
	} {
		if l, err := scanText(t, header+swfLine(1, 0, 1, 1, 1, 1), Options{}); err != nil || l.Nodes != want {
			t.Errorf("%q gives %d nodes, %v; want %d", header, l.Nodes, err, want)
		}
	}
}
