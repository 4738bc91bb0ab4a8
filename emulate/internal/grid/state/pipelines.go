package state

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// A job that waits for others goes to the holder, which is told how those have ended.
// So that any epoch can tell it that, a job stays out of the archive for as long as
// another waits for it. Each record is thus written once, however many ends it awaits.

// mostReceived bounds the bytes that describe the outputs which a job receives, since
// they travel in its record and in its workers' orders.
const mostReceived = 4 << 20

// link completes the dependencies of a new job. IDs has the jobs of the requests before
// its own.
func (s *State) link(j *job, ids []api.ID, archived map[api.ID]*api.Job) {
	j.After = slices.Clone(j.After)
	others := make([]*api.Job, len(j.After))
	for i := range j.After {
		d := &j.After[i]
		if d.Earlier > 0 {
			d.Job = ids[d.Earlier-1]
		}
		d.Earlier, d.Ended = 0, ""
		others[i] = cmp.Or(s.Job(d.Job), archived[d.Job])
	}
	j.layOut(others)
	for i, other := range others {
		switch {
		case other == nil:
			j.After[i].Ended = protocol.Killed
		case other.Ended():
			j.After[i].Ended = other.State
			j.receive(j.After[i], other)
		}
	}
}

// layOut keeps the outputs that a job will receive from replacing each other or its own
// inputs. It does so as fetch does. Others has the job of each dependency.
func (j *job) layOut(others []*api.Job) {
	if !j.Real() || len(others) == 0 {
		return
	}
	paths := map[api.ID][]string{}
	for _, input := range j.Spec.Command.Inputs {
		paths[j.ID] = append(paths[j.ID], api.NameInJob(input))
	}
	for i, other := range others {
		if j.After[i].Inputs && other != nil && other.Real() {
			paths[other.ID] = other.Spec.Command.Outputs
			j.Nested = j.Nested || other.Spec.Nodes > 1 || other.Resumable()
		}
	}
	j.Apart = api.Collide(paths)
	j.Nested = j.Nested || j.Apart
}

// receive takes the outputs of a job that has ended, if the dependency asks for them.
func (j *job) receive(d api.Dependency, from *api.Job) {
	if !d.Inputs || from.State != protocol.Succeeded || !from.Real() {
		return
	}
	var top string
	if j.Apart {
		top = api.JobFolder(from.ID)
	}
	for rank, part := range from.Parts {
		if part.Result != nil && len(part.Result.Missing) < len(from.Spec.Command.Outputs) {
			j.Received = append(j.Received, api.Received{Bundle: part.Result.Outputs, Folder: path.Join(top, api.RankFolder(rank))})
		}
	}
}

// endOf returns how the job of a dependency has ended, or "" if it is open.
func (s *State) endOf(d api.Dependency) protocol.State {
	other := s.Job(d.Job)
	switch {
	case d.Ended != "":
		return d.Ended
	case other == nil: // the ledger has lost it
		return protocol.Killed
	case other.Ended():
		return other.State
	}
	return ""
}

// holdOf returns what the holder is to wait for. It notes the failures among them.
func (s *State) holdOf(j *job) *protocol.Hold {
	hold := new(protocol.Hold)
	for _, d := range j.After {
		end := s.endOf(d)
		if end == "" {
			s.epoch.awaited[d.Job] = true
		}
		switch {
		case end == "" && d.Any:
			hold.AfterAny = append(hold.AfterAny, d.Job.InTrace())
		case end == "":
			hold.After = append(hold.After, d.Job.InTrace())
		case end != protocol.Succeeded && !d.Any:
			s.noteConcluded(d.Job, end)
			return &protocol.Hold{After: []protocol.JobID{d.Job.InTrace()}}
		}
	}
	return hold
}

func (s *State) noteConcluded(id api.ID, end protocol.State) {
	c := &s.epoch.concluded
	c.Jobs, c.States = append(c.Jobs, id.InTrace()), append(c.States, end)
	s.ready.Dirty = true
}

// tellConcluded must follow the submissions of an instant.
func (s *State) tellConcluded() {
	e := s.epoch
	if len(e.concluded.Jobs) > 0 {
		s.ensure(protocol.Holder, &protocol.HolderConfig{})
		s.tell(protocol.Users, protocol.Holder, new(e.concluded))
		e.concluded = protocol.Concluded{}
	}
}

// meet records that the holder has let a job go.
func (s *State) meet(j *job) {
	s.edit(j)
	j.Met, j.Received = true, slices.Clip(j.Received)
	for _, d := range j.After {
		if other := s.Job(d.Job); other != nil && d.Ended == "" {
			j.receive(d, other)
		}
	}
	described, _ := protocol.Encode(j.Received) // they came in messages
	if len(described) > mostReceived {
		reason := fmt.Sprintf("the outputs of %d jobs are too much for one to receive; gather them in steps", len(j.Sources()))
		j.Received = nil
		s.end(j, failure(reason))
		s.withdraw(j.name())
	}
}

// whyHeld names the first job that a held one waits for, or returns "".
func (s *State) whyHeld(j *job) string {
	for _, d := range j.After {
		if s.endOf(d) == "" {
			return fmt.Sprintf("it waits for job %v to end", d.Job)
		}
	}
	return ""
}

// AwaitedJobs returns those of which a held job needs the end or the outputs, and those that
// the stand-in for Slurm still needs.
func (s *State) AwaitedJobs() map[api.ID]bool {
	awaited := s.keptSlurmJobs()
	for id := range s.jobs.awaited {
		awaited[id] = true
	}
	return awaited
}
