package scenario

import "github.com/gridstage/gridstage/protocol"

// RealJob holds the keys of a job that runs a command.
type RealJob struct{}

// isReal reports whether the job has a command, and so needs no runtime.
func (j *Job) isReal() bool { return false }

// resolveReal completes a job that has a command.
func (s *Scenario) resolveReal(*Job, *protocol.Job) error { return nil }

// Stand makes the cast hold every grid scheduler, since jobs may come for any.
func (s *Scenario) Stand() {
	s.destinations[protocol.Meta], s.destinations[protocol.Koala] = true, true
}
