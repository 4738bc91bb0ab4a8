package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// dump returns sacct's text for rows of the given columns. Those that every job needs
// are added where they are missing, and a time is in seconds since some day.
func dump(columns string, rows ...string) string {
	const day = 1709251200
	names := strings.Split(columns, "|")
	header, defaults := "", ""
	for _, column := range [][2]string{{"Submit", fmt.Sprint(day)}, {"Elapsed", "01:00"}, {"NNodes", "1"}} {
		if !slices.Contains(names, column[0]) {
			header, defaults = header+column[0]+"|", defaults+column[1]+"|"
		}
	}
	text := header + columns + "\n"
	for _, row := range rows {
		cells := strings.SplitN(row, "|", len(names))
		for i, name := range names {
			if isDigits(cells[i]) && slices.Contains([]string{"Submit", "Eligible", "Start", "End"}, name) {
				cells[i] = fmt.Sprint(day + atoi(cells[i]))
			}
		}
		text += defaults + strings.Join(cells, "|") + "\n"
	}
	return text
}

func slurmReadings() []reading {
	shared, twin := Options{Shared: true}, Options{Slurm: true}
	return []reading{
		{
			name: "the whole job's request", Options: shared, text: dump("JobID|User|Account|QOS|Partition|NNodes|ReqTRES", "1|ann|a|q|p|2|cpu=8,mem=2K,node=2,gres/gpu:a100=4"),
			details: "1 User=ann Account=a QOS=q Partition=p Cores=4 Memory=1024 GPUs=2",
		},
		{name: "only for show on whole nodes", text: dump("JobID|NNodes|ReqTRES", "1|2|cpu=8,node=1"), details: "1 Cores=4 Exclusive=true"},
		{
			name: "old forms of memory", Options: shared, text: dump("JobID|NCPUS|ReqMem|ReqGRES", "1|2|2800Mc|gpu:2", "2|2|3Kn|", "3|2|2147483649Mn|", "4|2|0?|", "5|2|lots|"),
			details: "1 Cores=2 GPUs=2 CoreMemory=2936012800; 2 Cores=2 Memory=3072; 3 Cores=2 CoreMemory=1048576; 4 Cores=2; 5 Cores=2",
			says:    "1 job: a part of its request cannot be read, and is ignored (line 6)",
		},
		{
			name: "tasks", Options: shared, details: "1 Tasks=48 CoreMemory=1024; 2 Memory=1024 Tasks=9 TaskCores=2 MaxNodes=2; 3 Tasks=9 MaxNodes=2",
			text: dump("JobID|NNodes|NCPUS|ReqTRES|SubmitLine", "1|3|48|cpu=48,mem=48K,node=1|", "2|2|18||sbatch -N 2 -n9 -c 2 --mem=1K job.sh -N 5", "3|2|9||"),
		},
		{
			name: "whole nodes", Options: shared, details: "1 Cores=1 Exclusive=true; 2 Cores=1 Exclusive=true; 3 Cores=1; 4 Cores=1 Exclusive=true",
			text: dump("JobID|NCPUS|ReqCPUS|SubmitLine", "1|8|1|", "2|1|1|sbatch --exclusive job.sh", "3|2|1|sbatch --exclusive=user x", "4|1|1|srun --mem 0 x"),
		},
		{
			name: "bars in a constraint and its command", Options: shared, details: "1 Cores=1 Features=[a|b ib] Priority=-5; 2 Cores=1", says: "its constraint has counts",
			text: dump("JobID|NCPUS|Constraints|SubmitLine", "1|1|[a|b]&ib|sbatch -C [a|b]&ib --nice=5 --wrap=a | b --nice=9", "2|1|a*2|sbatch x"),
		},
		{
			name: "a known dependency replaces Eligible",
			text: dump("JobID|Eligible|SubmitLine", "1_0|0|sbatch -a 0-1%1 x", "1_1|60|sbatch -a 0-1%1 x", "3|120|sbatch -d afterok:1,afterany:1_0 x", "4|50|sbatch x"),
			details: "1_0 Array=1 Throttle=1 Owner=holder; 1_1 Array=1 Throttle=1 Wait=-0.000001s Held=60s Owner=holder; " +
				"3 After=[1_0 1_1] AfterAny=[1_0] Wait=-0.000001s Held=120s; 4 Until=50s Wait=-0.000001s Held=50s",
		},
		{
			name: "Eligible stands in", says: "a dependency on a job that is not among the earlier ones",
			text:    dump("JobID|Start|Eligible|SubmitLine", "2|9|7|sbatch --dependency=afterok:1 x", "3|9|8|sbatch -d singleton x", "4|0|0|sbatch --begin now+1hour x"),
			details: "2 Until=7s Wait=9s Held=7s; 3 Until=8s Wait=9s Held=8s; 4 Until=3600s",
		},
		{
			name: "a date to begin in a zone ahead of the dump's", details: "1 Until=3600s Wait=3700s Held=3600s; 2 Until=3700s Wait=3700s; 3 Until=7200s Wait=9000s",
			text: dump("JobID|Eligible|Start|SubmitLine", "1|3600|3700|sbatch -b 2024-03-01T02:00 x", "2||3700|sbatch -b 2024-03-01T02:00 x", "3||9000|sbatch -b 2024-03-01T02:00 x"),
		},
		{
			name: "options cut short", Options: shared, details: "1 Cores=1 Owner=holder; 2 Cores=1 Exclusive=true After=[1]", says: "the option --reservation is ignored",
			text: dump("JobID|NCPUS|SubmitLine", "1|1|sbatch --nice=9999999999 x", "2|1|sbatch --exclus --depend afterok:1 --reserv=r x"),
		},
		{
			name: "tasks that correspond, and a task's own number", details: "1_0 Owner=holder; 1_1 Owner=holder; 5_1 After=[1_1]; 6 AfterAny=[1_0]",
			text: dump("JobID|JobIDRaw|SubmitLine", "1_0|2|", "1_1|1|", "5_1|5|sbatch -d aftercorr:1 x", "6|6|sbatch -d 2 x"),
		},
		{
			name: "what stood in Slurm's queue", Options: twin, says: "skipped 2 rows: no positive run time (lines 5, 6)",
			text: dump("JobID|State|Start|End|Elapsed|SubmitLine", "1|FAILED|3|3|00:00|", "2|CANCELLED by 1|None|9|00:00|sbatch -d afterok:1 x", "3|COMPLETED|9|9|00:00|sbatch -d afterok:1 x",
				"4|PENDING|Unknown|Unknown|00:00|", "5|CANCELLED|None|0|00:00|"),
			details: "1 Wait=3s Owner=holder Fails=true; 2 After=[1] Wait=-0.000001s Withdrawn=9s; 3 AfterAny=[1] Wait=9s",
		},
		{
			name: "attempts are one job", Options: twin, jobs: "1 0s 1 50s/0s, 2 0s 1 7s/0s, 3 5s 1 60.000001s/60s",
			text: dump("JobID|State|Submit|Elapsed|Timelimit", "1|PREEMPTED|0|00:10|", "2|PREEMPTED|0|00:07|", "3|TIMEOUT|5|01:00|01:00", "1|REQUEUED|20|00:10|", "1|COMPLETED|90|00:50|"),
		},
		{
			name: "clusters", text: dump("JobID|Cluster|SubmitLine", "7|east|", "7|west|", "8|west|sbatch -d afterok:7 x"),
			details: "east:7; west:7 Owner=holder; west:8 After=[west:7]", says: "several clusters",
		},
	}
}

func TestSlurm(t *testing.T) { checkReadings(t, "sacct", slurmReadings()) }

func TestRecordedTimesStandInBetweenHugeArrays(t *testing.T) {
	l, err := scanText(t, dump("JobID|Eligible|SubmitLine", "1_[1-4000]|0|sbatch x", "2_[1-4000%9]|60|sbatch -d afterok:1 x"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if notes := strings.Join(l.Notes, "\n"); !strings.Contains(notes, "more than 10000000 dependencies each: 1") {
		t.Errorf("the notes are %s", notes)
	}
	for e, err := range l.All() {
		if err != nil {
			t.Fatal(err)
		}
		hold := e.Job.Hold
		if strings.HasPrefix(e.Name, "2_") && (hold.After != nil || hold.Until.Seconds() != 60 || hold.Throttle != 9) {
			t.Fatalf("job %s waits for %d jobs, until %v, with a throttle of %d", e.Name, len(hold.After), hold.Until, hold.Throttle)
		}
	}
}

func sacctJSONReadings() []reading {
	const (
		tres = `"tres": {"requested": [{"type": "cpu", "count": 4}, {"type": "mem", "count": 1}, {"type": "node", "count": 2}, {"type": "gres", "name": "gpu", "count": 2}]}`
		want = "5_0 User=ann Cores=2 Memory=524288 GPUs=1 Array=5 Throttle=3 Wait=10s"
	)
	file := func(job string) string {
		return `{"meta": {"plugin": {}},` + "\n" + `"jobs": [{"job_id": 6, "user": "ann", ` + job + "}]}"
	}
	plain := file(`"array": {"job_id": 5, "task_id": 0, "limits": {"max": {"running": {"tasks": 3}}}}, "state": {"current": "COMPLETED"},
		"time": {"submission": 1709251200, "start": 1709251210, "elapsed": 5, "limit": 2}, ` + tres)
	objects := strings.NewReplacer(`"task_id": 0`, `"task_id": {"set": true, "number": 0}`, `"COMPLETED"`, `["COMPLETED"]`, `"limit": 2`, `"limit": {"set": false, "infinite": true, "number": 0}`).Replace(plain)
	return []reading{
		{name: "22.05", text: plain, jobs: "5_0 0s 2 5s/120s"},
		{name: "22.05 on shared nodes", text: plain, Options: Options{Shared: true}, details: want},
		{name: "later releases", text: objects, jobs: "5_0 0s 2 5s/0s"},
		{name: "later releases on shared nodes", text: objects, Options: Options{Shared: true}, details: want},
		{name: "running", text: strings.Replace(objects, "COMPLETED", "RUNNING", 1), says: "still running (line 2)"},
		{name: "wrong type", text: file(`"time": []`), fault: "log:2: Time of a job cannot be a JSON array"},
	}
}

func TestSacctJSON(t *testing.T) { checkReadings(t, "sacct-json", sacctJSONReadings()) }
func FuzzSlurm(f *testing.F)     { fuzzReader(f, append(slurmReadings(), sacctJSONReadings()...)) }

func TestSubmitOptions(t *testing.T) {
	got := fmt.Sprint(SubmitOptions("/usr/bin/sbatch --parsable -J secret -H -pgpu --time 5 --output=/home/ann/x --exclusive job.sh -n 3"))
	if want := "[{partition gpu} {time 5} {exclusive }]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
