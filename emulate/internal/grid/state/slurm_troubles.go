package state

import (
	"fmt"
	"path"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// The stand-in's faults. Each is an input for the record, whether it was planned or injected,
// and takes effect when the state hears it there.

// A trouble is a fault of sbatch or of accounting, until a date.
type trouble struct {
	protocol.Trouble
	until standin.Date
}

func (t trouble) at(date standin.Date) protocol.Trouble {
	if t.For > 0 && date >= t.until {
		return protocol.Trouble{}
	}
	return t.Trouble
}

// SubmitFault returns the one that submissions meet now, if any.
func (s *State) SubmitFault() string {
	return s.epoch.slurm.submitTrouble.at(s.slurm.date).Fault
}

func (s *State) accountingTrouble() protocol.Trouble {
	return s.epoch.slurm.accountingTrouble.at(s.slurm.date)
}

var oustings = map[string]standin.State{
	scenario.JobIsPreempted: standin.Preempted, scenario.JobTimesOut: standin.Timeout, scenario.JobLacksMemory: standin.OutOfMemory,
}

func (s *State) hearTrouble(from protocol.Address, m *protocol.Trouble) {
	if s.slurm.grid == nil || from != protocol.Operator {
		return
	}
	e := &s.epoch.slurm
	switch m.Fault {
	case scenario.SubmitRefuses, scenario.SubmitStalls, scenario.SubmitLoses, scenario.SubmitWorks:
		s.beginTrouble(&e.submitTrouble, m, scenario.SubmitWorks)
	case scenario.AccountingLags, scenario.AccountingDown, scenario.AccountingWorks:
		s.beginTrouble(&e.accountingTrouble, m, scenario.AccountingWorks)
	default:
		s.troubleJobs(m)
	}
}

// beginTrouble also puts the end in the trace. A clock at full speed would else never get there.
func (s *State) beginTrouble(t *trouble, m *protocol.Trouble, end string) {
	*t = trouble{*m, s.slurm.date.Add(m.For)}
	if m.For > 0 {
		s.tell(protocol.Users, protocol.Record, &protocol.Trouble{Fault: end})
		s.epoch.inputs[len(s.epoch.inputs)-1].At = s.timeOf(t.until)
	}
}

func (s *State) troubleJobs(m *protocol.Trouble) {
	victims := s.victims(m.Jobs)
	if victims == nil {
		s.warn("the fault %s strikes no job, since none that runs matches %q", m.Fault, m.Jobs)
	}
	for _, v := range victims {
		if m.Fault == scenario.JobLosesNode {
			s.tell(protocol.Operator, protocol.SiteAddress(v.row.Cluster), &protocol.Fail{Nodes: v.nodes.Lowest(1), For: m.For})
		} else {
			s.evict(v.name, v.outlook, oustings[m.Fault])
		}
	}
}

type victim struct {
	name protocol.JobID
	row  *standin.Job
	*outlook
}

// victims returns the running jobs that an id or a pattern selects. Only its id or its whole
// name selects a background job.
func (s *State) victims(selector string) (victims []victim) {
	for tracked := range s.epoch.tracker.Jobs() {
		j := s.activeJob(tracked.ID)
		if j == nil || j.Slurm == nil || j.State != api.Running || j.Slurm.Ending != "" {
			continue
		}
		row := &j.Slurm.Job
		if selects(selector, row) {
			victims = append(victims, victim{j.name(), row, &j.slurm.outlook})
		}
	}
	for _, j := range s.epoch.slurm.load.jobs {
		row := &j.Job
		if row.State == standin.Running && j.tracked.At.Role() == "batch" && (hasID(row, selector) || row.Name == selector) {
			victims = append(victims, victim{j.tracked.ID, row, &j.outlook})
		}
	}
	return victims
}

func hasID(row *standin.Job, text string) bool {
	id, _ := strconv.ParseUint(text, 10, 64) // no job has the id 0
	if row.Array == 0 {
		return standin.ID(id) == row.ID
	}
	return standin.ID(id) == row.ID || standin.ID(id) == row.Array || text == fmt.Sprintf("%d_%d", row.Array, row.Task)
}

// Victims counts the jobs that a fault would strike now. If there are none, it returns the
// latest job that the selector matches, if there is any.
func (s *State) Victims(selector string) (count int, spared *standin.Job) {
	count = len(s.victims(selector))
	for _, j := range s.jobs.inOrder {
		if count == 0 && s.isKnown(j) && selects(selector, &j.Slurm.Job) {
			spared = new(s.slurmRow(j, new(standin.Query)))
		}
	}
	return count, spared
}

func selects(selector string, row *standin.Job) bool {
	named, _ := path.Match(selector, row.Name) // the pattern has been checked
	return named || hasID(row, selector)
}
