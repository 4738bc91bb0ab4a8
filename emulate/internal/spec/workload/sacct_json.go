package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// A sacctJob is what we use of a job in the output of sacct --json.
type sacctJob struct {
	ID          slurmNumber `json:"job_id"`
	Cluster     string      `json:"cluster"`
	User        string      `json:"user"`
	Account     string      `json:"account"`
	Partition   string      `json:"partition"`
	QOS         string      `json:"qos"`
	Constraints string      `json:"constraints"`
	SubmitLine  string      `json:"submit_line"`
	Nodes       slurmNumber `json:"allocation_nodes"`
	Array       struct {
		ID   slurmNumber `json:"job_id"`
		Task slurmNumber `json:"task_id"`
		// Tasks lists those that have not started.
		Tasks  json.RawMessage `json:"task"`
		Limits struct {
			Max struct{ Running struct{ Tasks slurmNumber } }
		}
	}
	Het struct {
		ID     slurmNumber `json:"job_id"`
		Offset slurmNumber `json:"job_offset"`
	}
	State struct{ Current slurmState }
	Time  struct{ Submission, Eligible, Start, End, Elapsed, Suspended, Limit slurmNumber }
	TRES  struct{ Requested, Allocated tresList }
}

// A slurmNumber is a plain number up to Slurm 22.05, and since then often an object.
type slurmNumber struct {
	Set      bool
	Infinite bool
	Number   float64
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *slurmNumber) UnmarshalJSON(data []byte) error {
	type object slurmNumber
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, (*object)(n))
	}
	n.Set = string(data) != "null"
	return json.Unmarshal(data, &n.Number)
}

// upTo returns the number, or 0 if it is unset or out of range, as Slurm's marks for
// no value and for no limit are.
func (n slurmNumber) upTo(most float64) int64 {
	if !n.Set || n.Infinite || n.Number < 0 || n.Number > most {
		return 0
	}
	return int64(n.Number)
}

// mostSlurmNumber is the greatest that is not a mark.
const mostSlurmNumber = 1<<32 - 3

func (n slurmNumber) String() string { return strconv.FormatInt(n.upTo(mostSlurmNumber), 10) }

// instant returns a time since 1970, or -1 for none.
func (n slurmNumber) instant() protocol.Time {
	return cmp.Or(protocol.Time(n.upTo(mostSlurmNumber))*protocol.Time(protocol.Second), -1)
}

// A slurmState is a word up to Slurm 23.02, and since then a list that begins with it.
type slurmState string

// UnmarshalJSON implements json.Unmarshaler.
func (s *slurmState) UnmarshalJSON(data []byte) error {
	var words []string
	if json.Unmarshal(data, &words) == nil {
		*s = slurmState(strings.Join(words, " "))
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}

type tresList []struct {
	Type, Name string
	Count      slurmNumber
}

func (list tresList) totals() (t tres) {
	typedGPUs := 0
	for _, item := range list {
		count := int(item.Count.upTo(units.MaxNodes))
		switch {
		case item.Type == "cpu":
			t.cpus = count
		case item.Type == "node":
			t.nodes = count
		case item.Type == "mem":
			t.memory = item.Count.upTo(1<<36) * mebibyte
		case item.Type == "gres" && item.Name == "gpu":
			t.gpus = count
		case item.Type == "gres" && strings.HasPrefix(item.Name, "gpu:"):
			typedGPUs += count
		}
	}
	t.gpus = cmp.Or(t.gpus, typedGPUs)
	return t
}

func readSacctJSON(text *lines, p *pass) error {
	f, err := openJSON(text, p)
	if err != nil {
		return err
	}
	p.facts.dated, p.facts.HasStarts = true, true
	if p.Unit == "" && !p.Shared {
		p.note(wholeNodesNote)
	}
	jobs := newSlurmJobs(p, p.Unit)
	readJob := func(_ string, line int) error {
		var job sacctJob
		if err := f.value(line, "a job", &job); err != nil {
			return err
		}
		if !job.ID.Set || !job.Time.Submission.Set {
			return f.errorf(line, "a job of sacct --json needs job_id and time.submission; squeue's and scontrol's JSON are not read")
		}
		return jobs.take(job.record(line))
	}
	err = f.members('{', "the output of sacct", func(key string, line int) error {
		if key == "jobs" {
			return f.members('[', key, readJob)
		}
		return f.passOver(key, line)
	})
	if err != nil {
		return err
	}
	return jobs.flush()
}

func (j *sacctJob) record(line int) *slurmRecord {
	asked, held, times := j.TRES.Requested.totals(), j.TRES.Allocated.totals(), &j.Time
	return &slurmRecord{
		line: line, id: j.id(), rawID: j.ID.String(), cluster: j.Cluster, state: stateOf(string(j.State.Current)),
		terms: protocol.Terms{User: j.User, Account: j.Account, QOS: j.QOS, Partition: j.Partition},

		submit: times.Submission.instant(), eligible: times.Eligible.instant(), start: times.Start.instant(), end: times.End.instant(),
		elapsed:   protocol.Duration(times.Elapsed.upTo(mostSlurmNumber)) * protocol.Second,
		limit:     protocol.Duration(times.Limit.upTo(units.MaxDuration.Seconds()/60)) * protocol.Minute,
		suspended: times.Suspended.Number > 0,

		nodes: cmp.Or(held.nodes, int(j.Nodes.upTo(units.MaxNodes)), asked.nodes), cpus: cmp.Or(held.cpus, asked.cpus),
		slurmRequest: slurmRequest{asked: asked, constraints: j.Constraints, submitLine: j.SubmitLine},
		throttle:     int(j.Array.Limits.Max.Running.Tasks.upTo(units.MaxNodes)),
	}
}

// id returns the job's id as sacct prints it in text.
func (j *sacctJob) id() string {
	tasks := nameOf(j.Array.Tasks)
	switch {
	case j.Het.ID.Number > 0:
		return j.Het.ID.String() + "+" + j.Het.Offset.String()
	case j.Array.ID.Number == 0:
	case j.Array.Task.Set && j.Array.Task.Number <= mostSlurmNumber:
		return j.Array.ID.String() + "_" + j.Array.Task.String()
	case tasks != "" && !strings.HasPrefix(tasks, "0x"):
		return j.Array.ID.String() + "_[" + tasks + "]"
	}
	return j.ID.String()
}
