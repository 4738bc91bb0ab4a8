package engine

import (
	"fmt"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/run/session"
	"github.com/gridstage/gridstage/protocol"
)

// checkOpenJobs ends a run whose jobs pile up, before they fill the memory. The
// checks of a scenario foresee that only for a generator.
func (r *run) checkOpenJobs(now protocol.Time) error {
	most := r.scenario.Control.MaxJobs
	if r.recorder.mostOpen <= most {
		return nil
	}
	if err := r.recorder.catchUp(); err != nil || r.recorder.Open() <= most {
		return err
	}
	return fmt.Errorf("at %v more than %d jobs are queued or running at once, and each takes memory; "+
		"submit them more slowly, add nodes, or raise control.max_jobs", now, most)
}

// stuck returns the error of a run in which jobs are left, and no instant is.
func (r *run) stuck(s *session.Session) error {
	// An actor's timer that would ring too late is not set at all. No duration in a
	// scenario is longer than MaxDuration, so that happens only near the end.
	if !s.Overrun() && s.Now().Add(units.MaxDuration) != protocol.Never {
		return r.recorder.Stuck(s.Now())
	}
	return fmt.Errorf("the run would pass the end of virtual time, which comes after 292,000 years; it stopped at %v with %s left; "+
		"shorten the jobs, or give them more or faster nodes", s.Now(), units.Count(r.recorder.Open(), "job"))
}
