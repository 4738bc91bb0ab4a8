package gridtest

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/protocol"
)

// Output is a run's folder.
type Output struct {
	Dir         string
	Summary     results.Summary
	Runtime     engine.Runtime
	Jobs        []Row
	Allocations []Row
	// NodeGroups is empty for a folder of a release that wrote none.
	NodeGroups []Row
}

// Row is a row of a CSV file, by column.
type Row map[string]string

// Time returns a cell in seconds, or -1 if it holds none.
func (r Row) Time(column string) protocol.Time { return seconds(r[column]) }

func seconds(text string) protocol.Time {
	d, err := units.ParseDuration(text)
	if err != nil {
		return -1
	}
	return protocol.Time(d)
}

// ID returns the job that the row is about.
func (r Row) ID() protocol.JobID { return protocol.NewJobID(r["workload_name"], r["job_id"]) }

// Read reads and audits a run's folder.
func Read(t TB, dir string) *Output {
	t.Helper()
	out := &Output{Dir: dir}
	for name, value := range map[string]any{results.SummaryFile: &out.Summary, results.RuntimeFile: &out.Runtime} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		must(t, json.Unmarshal(data, value))
	}
	out.Jobs, out.Allocations = out.Table(t, results.JobsFile), out.Table(t, results.AllocationsFile)
	if _, err := os.Stat(filepath.Join(dir, results.NodeGroupsFile)); err == nil {
		out.NodeGroups = out.Table(t, results.NodeGroupsFile)
	}
	must(t, out.audit())
	return out
}

// Table reads one of the folder's CSV files.
func (o *Output) Table(t TB, name string) []Row {
	t.Helper()
	return ReadTable(t, filepath.Join(o.Dir, name))
}

// ReadTable reads a CSV file with a header.
func ReadTable(t TB, path string) []Row {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer func() { _ = file.Close() }()
	records, err := csv.NewReader(file).ReadAll()
	must(t, err)
	rows := make([]Row, len(records)-1)
	for i, record := range records[1:] {
		rows[i] = Row{}
		for column, name := range records[0] {
			rows[i][name] = record[column]
		}
	}
	return rows
}

// Trace returns the path of the trace.
func (o *Output) Trace() string { return filepath.Join(o.Dir, results.TraceFile) }

// Job returns the row of the job with an id.
func (o *Output) Job(t TB, id string) Row {
	t.Helper()
	for _, row := range o.Jobs {
		if row["job_id"] == id {
			return row
		}
	}
	t.Fatalf("job %s has no row", id)
	return nil
}

// MustMatch fails unless another run, which how describes, has the same results.
// The digests count if both runs have one.
func (o *Output) MustMatch(t TB, how string, other *Output) {
	t.Helper()
	want, got := o.Summary, other.Summary
	if want.Digest == "" || got.Digest == "" {
		want.Digest, got.Digest = "", ""
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s, the summary is\n%+v, not\n%+v", how, got, want)
	}
	if !reflect.DeepEqual(other.Jobs, o.Jobs) || !reflect.DeepEqual(other.Allocations, o.Allocations) {
		t.Fatalf("%s, the schedule is another", how)
	}
}
