package scenario

import (
	"path"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// The faults of jobs, of submissions, and of accounting, as a protocol.Trouble names them.
const (
	JobLosesNode    = "node_fail"
	JobIsPreempted  = "preempt"
	JobTimesOut     = "timeout"
	JobLacksMemory  = "out_of_memory"
	SubmitRefuses   = "sbatch refuse"
	SubmitStalls    = "sbatch stall"
	SubmitLoses     = "sbatch lose"
	SubmitWorks     = "sbatch ok"
	AccountingLags  = "accounting lag"
	AccountingDown  = "accounting down"
	AccountingWorks = "accounting ok"
)

// Trouble holds the keys of an event that only the stand-in for Slurm heeds.
type Trouble struct {
	// These select running jobs, by an id or by a pattern for their names.
	NodeFail    string `yaml:"node_fail"`
	Preempt     string `yaml:"preempt"`
	Timeout     string `yaml:"timeout"`
	OutOfMemory string `yaml:"out_of_memory"`
	// Sbatch is refuse, stall, lose or ok. Accounting is lag, down or ok, and By is the lag.
	Sbatch     string            `yaml:"sbatch"`
	Accounting string            `yaml:"accounting"`
	By         protocol.Duration `yaml:"by"`
}

// troubleKeys are those of which an event with a Trouble has one.
var troubleKeys = []string{"node_fail", "preempt", "timeout", "out_of_memory", "sbatch", "accounting"}

// A PlannedTrouble is one of a scenario's events.
type PlannedTrouble struct {
	At protocol.Time
	protocol.Trouble
}

// TroublesNote is among the Notes of a scenario that plans any.
const TroublesNote = "the faults of Slurm's jobs and commands among the events happen only under gridstage slurm up"

// countKeys returns how many of some keys an event has.
func countKeys(event yamldoc.Place, keys ...string) (n int) {
	for _, key := range keys {
		if event.Has(key) {
			n++
		}
	}
	return n
}

// check returns the message for an event that has one of the troubleKeys.
func (t *Trouble) check(event yamldoc.Place, length protocol.Duration) (m *protocol.Trouble, err error) {
	m = &protocol.Trouble{For: length, Lag: t.By}
	switch {
	case event.Has("sbatch"):
		m.Fault, err = "sbatch "+t.Sbatch, oneOf(event.At("sbatch"), "fault of sbatch", t.Sbatch, "refuse", "stall", "lose", "ok")
	case event.Has("accounting"):
		m.Fault, err = "accounting "+t.Accounting, oneOf(event.At("accounting"), "fault of accounting", t.Accounting, "lag", "down", "ok")
	default:
		m.Fault, m.Jobs, err = t.checkJobs(event)
	}
	lasts := m.Fault == JobLosesNode || m.Jobs == "" && m.Fault != SubmitWorks && m.Fault != AccountingWorks
	switch {
	case err != nil:
		return nil, err
	case event.Has("for") && (!lasts || length <= 0):
		return nil, event.At("for").Errorf("for is the length of a node's failure, or of a fault of sbatch or accounting, and must be positive")
	case (m.Fault == AccountingLags) != (t.By > 0):
		return nil, errStrayBy(event)
	}
	return m, nil
}

func errStrayBy(event yamldoc.Place) error {
	return event.At("by").Errorf("by says how far accounting lags, as in {accounting: lag, by: 2m}")
}

func (t *Trouble) checkJobs(event yamldoc.Place) (fault, jobs string, _ error) {
	switch {
	case event.Has("node_fail"):
		fault, jobs = JobLosesNode, t.NodeFail
	case event.Has("preempt"):
		fault, jobs = JobIsPreempted, t.Preempt
	case event.Has("timeout"):
		fault, jobs = JobTimesOut, t.Timeout
	default:
		fault, jobs = JobLacksMemory, t.OutOfMemory
	}
	if _, err := path.Match(jobs, ""); err != nil || jobs == "" {
		return "", "", event.At(fault).Errorf("give a job's id, or a pattern for the names of jobs, such as 'align*'")
	}
	return fault, jobs, nil
}

func (s *Scenario) addTrouble(e *Event) error {
	m, err := e.check(e.Place, e.For)
	if err != nil {
		return err
	}
	if s.Troubles == nil {
		s.Notes = append(s.Notes, TroublesNote)
	}
	s.Troubles = append(s.Troubles, PlannedTrouble{e.Time, *m})
	return nil
}
