package replay

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
	"github.com/gridstage/gridstage/emulate/internal/observe/jobstate"
	"github.com/gridstage/gridstage/emulate/internal/observe/results"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// outputs derives a run's results from the replayed messages.
type outputs struct {
	dir      string
	header   *trace.Header
	began    time.Time
	recorder *results.Recorder
	// The writer of the trace computes the digest. With no files to write, digest does.
	trace  *trace.Writer
	digest *trace.Digest
}

func openOutputs(r *Recording, dir string) (o *outputs, err error) {
	o = &outputs{dir: dir, header: &r.Header, began: time.Now(), digest: trace.NewDigest()}
	description := engine.Describe(r.Scenario)
	description.Sites = append(description.Sites, r.realSites()...)
	if dir != "" {
		if o.trace, err = trace.Create(filepath.Join(dir, results.TraceFile), r.Header); err != nil {
			return nil, err
		}
	}
	if o.recorder, err = results.NewRecorder(dir, description); err != nil && o.trace != nil {
		err = errors.Join(err, o.trace.Close(err))
	}
	return o, err
}

// realSites returns the sites that workers backed, each with all the slots that it has had.
func (r *Recording) realSites() (sites []results.Site) {
	if !r.Header.Live {
		return nil
	}
	tracker := jobstate.New(jobstate.Config{Progress: true, Follow: func(protocol.JobID) bool { return false }})
	for e, err := range r.Messages(0) {
		if err != nil || tracker.Apply(e) != nil {
			break // whoever plays the record comes to this fault too, and reports it
		}
	}
	for _, site := range tracker.Sites() {
		if site.Real && site.Nodes != nil {
			sites = append(sites, results.Site{Name: site.Name, Domain: site.Name, Nodes: site.Nodes, Speed: scenario.RealSpeed, Policy: site.Policy})
		}
	}
	return sites
}

func (o *outputs) observe(step []protocol.Envelope) error {
	if o.trace == nil {
		for i := range step {
			o.digest.Add(&step[i])
		}
	} else if err := o.trace.Observe(step); err != nil {
		return err
	}
	return o.recorder.Observe(step)
}

// close writes the files. Unfinished is why the run did not come to its end, or nil.
func (o *outputs) close(unfinished error, lag time.Duration) (*engine.Result, error) {
	// A whole segment of a standing grid may leave jobs to the next.
	closing := results.Closing{Digest: o.digest.String(), Skipped: o.header.Skipped, Partial: unfinished != nil || o.recorder.Open() > 0}
	var traceErr error
	if o.trace != nil {
		closing.Digest, traceErr = o.trace.Digest(), o.trace.Close(unfinished)
	}
	summary, err := o.recorder.Close(closing)
	runtime := engine.Runtime{Release: version.String(), WallSeconds: time.Since(o.began).Seconds(), Processes: 1, MaxLagSeconds: lag.Seconds()}
	if o.dir != "" && err == nil {
		err = results.WriteJSON(o.dir, results.RuntimeFile, &runtime)
	}
	if err != nil {
		traceErr = errors.Join(traceErr, err)
	}
	return &engine.Result{Summary: summary, Runtime: runtime}, traceErr
}

// WriteResults writes into dir the results of all that the record holds, and runs no
// actor. The folder must be one that results.Prepare has made ready.
func (r *Recording) WriteResults(dir string) error {
	o, err := openOutputs(r, dir)
	if err != nil {
		return err
	}
	record := newRecord(r.Reader, "")
	defer record.stop()
	cause := writeRest(record, o.observe)
	_, err = o.close(cmp.Or(cause, r.whyUnfinished()), 0)
	return errors.Join(cause, err)
}

// whyUnfinished returns why the recorded run did not come to its end, or nil if it did.
// The record must have been read to its end.
func (r *Recording) whyUnfinished() error {
	switch {
	case r.Footer == nil:
		return errors.New("its trace was cut short")
	case r.Footer.Error != "":
		return errors.New(r.Footer.Error)
	}
	return nil
}
