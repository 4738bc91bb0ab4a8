package workload

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// A reading is a file and what must come of it.
type reading struct {
	name, text string
	Options
	// jobs has "name submit nodes runtime/walltime" for each, in order.
	jobs string
	// details has, if it is set, what detail gives for each job in place of that.
	details   string
	Selection Selection
	// says is all that is skipped, or a part of a note. Fault is a part of the error.
	says, fault string
}

func scanText(t *testing.T, text string, o Options) (*Log, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return Scan(path, o)
}

func describe(t *testing.T, l *Log) string {
	t.Helper()
	var jobs []string
	for e, err := range l.All() {
		if err != nil {
			t.Fatal(err)
		}
		work := e.Job.Runtime.String()
		if e.Job.Flop > 0 {
			work = fmt.Sprintf("%gf", e.Job.Flop)
		}
		jobs = append(jobs, strings.TrimSpace(fmt.Sprintf("%s %v %d %s/%v %s", e.Name, e.Job.Submit, e.Job.Nodes, work, e.Job.Walltime, e.site)))
	}
	if len(jobs) != l.Jobs {
		t.Errorf("Scan counts %d jobs, and All gives %d", l.Jobs, len(jobs))
	}
	return strings.Join(jobs, ", ")
}

// details gives each job's name and all that it has beside its width and its work.
func details(t *testing.T, l *Log) string {
	t.Helper()
	var jobs []string
	for e, err := range l.All() {
		if err != nil {
			t.Fatal(err)
		}
		j, parts := e.Job, []string{e.Name}
		for _, part := range []any{j.Terms, j.Needs, j.Hold, j.Recorded, &struct {
			Owner         protocol.Address
			Priority      int
			Fails, WarmUp bool
		}{j.Owner, j.Priority, j.Fails, j.WarmUp}} {
			parts = append(parts, nonZero(reflect.Indirect(reflect.ValueOf(part)))...)
		}
		jobs = append(jobs, strings.Join(parts, " "))
	}
	return strings.Join(jobs, "; ")
}

func nonZero(v reflect.Value) (fields []string) {
	if !v.IsValid() {
		return nil
	}
	for field, value := range v.Fields() {
		if field.Anonymous {
			fields = append(fields, nonZero(value)...)
		} else if !value.IsZero() {
			fields = append(fields, fmt.Sprint(field.Name, "=", value))
		}
	}
	return fields
}

func checkReadings(t *testing.T, format string, readings []reading) {
	for _, r := range readings {
		t.Run(r.name, func(t *testing.T) {
			l, err := scanText(t, r.text, r.Options)
			if err == nil {
				l, err = l.Select(r.Selection)
			}
			if r.fault != "" || err != nil {
				if r.fault == "" || !badinput.Is(err) || !strings.Contains(err.Error(), r.fault) {
					t.Fatalf("got the error %v; want %q", err, r.fault)
				}
				return
			}
			got, want := describe(t, l), r.jobs
			if r.details != "" {
				got, want = details(t, l), r.details
			}
			if got != want || l.Format != format {
				t.Errorf("as %s:\n got %s\nwant %s", l.Format, got, want)
			}
			if said := fmt.Sprint(l.Skipped, l.Notes); !strings.Contains(said, r.says) || r.says == "" && l.Skipped != nil {
				t.Errorf("it says %s; want %q", said, r.says)
			}
		})
	}
}

// checkAnyText checks that a text is bad input, or else gives jobs that can run:
// as many as were counted, in order, each with its own name.
func checkAnyText(t *testing.T, text string, partitions bool) {
	shared := len(text)%2 == 0
	l, err := scanText(t, text, Options{Partitions: partitions, Limit: 1000, Shared: shared, Slurm: shared})
	if err != nil {
		if !badinput.Is(err) {
			t.Fatalf("%q: %v is not bad input", text, err)
		}
		return
	}
	names, last := map[string]bool{}, protocol.Time(0)
	for e, err := range l.All() {
		j := e.Job
		if err != nil || e.Name == "" || names[e.Name] || j.Submit < last || j.Nodes < 1 || j.Nodes > l.Widest || l.Widest > units.MaxNodes ||
			min(j.Runtime, j.Walltime) < 0 || max(j.Runtime, j.Walltime, protocol.Duration(j.Submit)) > units.MaxDuration || !(j.Flop >= 0) {
			t.Fatalf("%q: job %+v, %v", text, e, err)
		}
		names[e.Name], last = true, j.Submit
	}
	if peaks, err := l.Peaks(); err != nil || len(names) != l.Jobs || peaks[""] < l.Widest {
		t.Fatalf("%q: %d of %d jobs; peaks %v, %v; widest %d", text, len(names), l.Jobs, peaks, err, l.Widest)
	}
}

func short(readings []reading) []reading {
	return slices.DeleteFunc(readings, func(r reading) bool { return len(r.text) > 1000 })
}

func fuzzReader(f *testing.F, readings []reading) {
	for _, r := range short(readings) {
		f.Add(r.text, r.Partitions)
	}
	f.Fuzz(checkAnyText)
}

// A piece of one file put into another gets further into a reader than random bytes do.
func TestSplicedFiles(t *testing.T) {
	readings := short(slices.Concat(swfReadings(), csvReadings(), sacctReadings(), slurmReadings(), sacctJSONReadings(), batsimReadings(), workflowReadings()))
	random := rand.New(rand.NewPCG(1, 2))
	cut := func() (before, piece, after string) {
		text := readings[random.IntN(len(readings))].text
		i := random.IntN(len(text))
		j := min(i+random.IntN(6), len(text))
		return text[:i], text[i:j], text[j:]
	}
	for i := range 1000 {
		before, _, after := cut()
		_, piece, _ := cut()
		checkAnyText(t, before+piece+after, i%4 == 0)
	}
}

func TestWhatIsNoWorkload(t *testing.T) {
	checkReadings(t, "", []reading{
		{name: "empty", text: " \n", fault: "it is empty"},
		{name: "prose", text: "Dear colleague,\nhere is the log.\n", fault: "no workload that we know"},
		{name: "no header", text: "1,0,2,100\n", fault: "under a header such as id,submit"},
		{name: "platform", text: "<platform/>", fault: "--platform"},
		{name: "endless line", text: "; MaxProcs: 4\n" + strings.Repeat("1 ", maxLine), fault: "log:2: the line is longer than 1 MiB"},
	})
}

func TestPeaks(t *testing.T) {
	// b starts as a ends, c waits until both have, and d overlaps b and c.
	l, err := scanText(t, "id,submit,start,runtime,nodes,to\na,0,0,10,4,x\nb,0,10,10,3,x\nc,1,20,10,2,x\nd,15,15,10,2,y\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]int{"": 5, "x": 4, "y": 2}
	if got, err := l.Peaks(); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestSortedLogIsStreamed(t *testing.T) {
	l, err := scanText(t, swfLine(1, 0, 5, 1, 1, 5)+swfLine(2, 1, 5, 1, 1, 5), Options{})
	if err != nil {
		t.Fatal(err)
	}
	// Had All read the whole file first, the fault would come before any job.
	if err := os.WriteFile(l.Path, []byte(swfLine(1, 0, 5, 1, 1, 5)+"2 broken\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	var got []string
	for e, err := range l.All() {
		got = append(got, fmt.Sprint(e.Name, badinput.Is(err)))
	}
	if want := "[1false true]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestUnsortedLogIsSortedStably(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, disorder := range []int{3, stretch, 100 * stretch} {
		for _, jobs := range []int{stretch, 4*stretch + 1} {
			var text strings.Builder
			var want [][2]int
			for id := range jobs {
				submit := id/2 + random.IntN(disorder)
				text.WriteString(swfLine(id, submit, 1, 1, 1, 1))
				want = append(want, [2]int{id, submit})
			}
			slices.SortStableFunc(want, func(a, b [2]int) int { return a[1] - b[1] })
			l, err := scanText(t, text.String(), Options{})
			if err != nil {
				t.Fatal(err)
			}
			var got [][2]int
			for e, err := range l.All() {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, [2]int{atoi(e.Name), int(e.Job.Submit.Seconds())})
			}
			if !slices.Equal(got, want) {
				t.Errorf("%d jobs that are up to %d s late come in another order than a stable sort's", jobs, disorder)
			}
			// To yield again after a break would panic.
			for e, err := range l.All() {
				if err != nil || atoi(e.Name) != want[0][0] {
					t.Errorf("the first job is %s, %v", e.Name, err)
				}
				break
			}
		}
	}
}

func TestNearlySortedLogIsStreamed(t *testing.T) {
	// The first job was queued again, and so was submitted last.
	const jobs = 5 * stretch
	var text strings.Builder
	text.WriteString(swfLine(0, jobs, 1, 1, 1, 1))
	for id := 1; id < jobs; id++ {
		text.WriteString(swfLine(id, id, 1, 1, 1, 1))
	}
	l, err := scanText(t, text.String(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(l.Path, []byte(text.String()+"broken\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	before := 0
	for _, err := range l.All() {
		if err == nil {
			before++
		}
	}
	if before < jobs-stretch {
		t.Errorf("only %d of %d jobs came before the fault in the last line", before, jobs)
	}
}

func TestOnlyRepeatedIdsAreKept(t *testing.T) {
	l, err := scanText(t, "JobID|Submit|Elapsed|NNodes\n9|1|00:01|1\n8|1|00:01|1\n7|1|00:01|1\n8|2|00:01|1\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if l.Jobs != 4 || len(l.ids.suspects) != 1 || !l.ids.suspected("8") || l.ids.hashes != nil {
		t.Errorf("%d jobs, and it keeps %+v", l.Jobs, l.ids)
	}
}
