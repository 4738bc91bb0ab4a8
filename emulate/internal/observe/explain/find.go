package explain

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/protocol"
)

// NoJobError says that no trace has the job. Its cure is for a run that has ended,
// so whoever asks of a running grid should give another.
type NoJobError struct{ error }

func (e NoJobError) Unwrap() error { return e.error }

// find returns the one job that a name stands for. The name of a classifier's task
// stands for its runs. A standing grid's background workloads have the same numbers
// as its users' jobs, and a user who gives a number means the job that was submitted.
func find(ctx context.Context, name string, series *trace.Series) (protocol.JobID, error) {
	means := func(id protocol.JobID) bool {
		_, own := id.Split()
		return string(id) == name || own == name
	}
	var ids []string
	for e, err := range series.Messages(ctx, 0) {
		if err != nil {
			return "", err
		}
		for _, job := range jobsIn(e, name) {
			if string(job.ID) == name || e.From == protocol.Users && means(job.ID) {
				return job.ID, nil
			}
			if (means(job.ID) || job.Task != nil && means(job.Task.ID)) && !slices.Contains(ids, string(job.ID)) {
				ids = append(ids, string(job.ID))
			}
		}
	}
	switch len(ids) {
	case 0:
		cause := append([]string{fmt.Sprintf("the trace has no job %q; give an id from the column job_id of jobs.csv", name)}, series.Cut...)
		return "", NoJobError{badinput.Errorf("", 0, "%s", strings.Join(cause, "; "))}
	case 1:
		return protocol.JobID(ids[0]), nil
	}
	return "", badinput.Errorf("", 0, "%q may be any of the jobs %s; name one of them", name, join(ids))
}

// jobsIn returns the jobs that a message brings, if it has a name among its bytes.
func jobsIn(e *protocol.Envelope, name string) []protocol.Job {
	var m struct {
		Jobs []protocol.Job `msgpack:"jobs"`
	}
	brings := e.Kind == (*protocol.Submit)(nil).Kind() || e.Kind == (*protocol.Page)(nil).Kind()
	if brings && bytes.Contains(e.Body, []byte(name)) {
		_ = protocol.Decode(e.Body, &m) // the teller reports a malformed message
	}
	return m.Jobs
}
