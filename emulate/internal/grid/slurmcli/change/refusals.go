package change

import (
	"cmp"
	"errors"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

const noSuchNodes = "Requested node configuration is not available"

// The refusals of Slurm's controller for which the grid has no code.
const (
	badNice        standin.Code = "nice"
	badReservation standin.Code = "reservation"
	notTheOwner    standin.Code = "owner"
)

// sentences has Slurm's words for each refusal. Tools match them.
var sentences = map[standin.Code]string{
	standin.BadPartition:       "Invalid partition name specified",
	standin.BadAccount:         "Invalid account or account/partition combination specified",
	standin.BadQOS:             "Invalid qos specification",
	standin.BadFeature:         "Invalid feature specification",
	standin.BadNodeName:        "Invalid node name specified",
	standin.BadArray:           "Invalid job array specification",
	standin.BadDependency:      "Job dependency problem",
	standin.TooMuchMemory:      noSuchNodes,
	standin.TooManyGPUs:        noSuchNodes,
	standin.TooManyCPUs:        noSuchNodes,
	standin.NoSuchNodes:        noSuchNodes,
	standin.TooManyTasks:       "More processors requested than permitted",
	standin.TooManyNodes:       "Node count specification invalid",
	standin.OverPartitionNodes: "Node count specification invalid",
	standin.OverPartitionTime:  "Requested time limit is invalid (missing or exceeds some limit)",
	standin.OverLimit:          "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)",
	standin.UnknownJob:         "Invalid job id specified",
	standin.UnknownStep:        "Invalid job id specified",
	standin.Denied:             "Access/permission denied",
	standin.Finished:           "Job has already finished",
	standin.NotPending:         "Job is no longer pending execution",
	standin.NotRunning:         "Job is pending execution",
	standin.NotRequeueable:     "Requested operation is presently disabled",
	standin.Unavailable:        command.NoController,
	standin.AnswerLost:         "Socket timed out on send/recv operation",
	notTheOwner:                "Invalid user id",
	badNice:                    "Invalid --nice value",
	badReservation:             "Requested reservation is invalid",
}

// alreadyOver is what cancelling or awaiting a job says of one that has ended.
const alreadyOver = "Job/step already completing or completed"

func refuse(code standin.Code) error { return &standin.Refusal{Code: code, Why: sentences[code]} }

// sentence returns Slurm's words for a refusal, and any other error as it is.
func sentence(err error) string { return cmp.Or(sentences[standin.CodeOf(err)], err.Error()) }

// reportRefusal prints why a submission was refused, and ends with a line that begins
// with lead. It returns other errors as they are.
func reportRefusal(c *command.Call, lead string, err error) error {
	refusal, ok := errors.AsType[*standin.Refusal](err)
	if !ok {
		return err
	}
	switch refusal.Code {
	case standin.BadPartition:
		c.Errorf("invalid partition specified: %s", cmp.Or(refusal.Name, "(null)"))
	case standin.OverLimit:
		c.Errorf("%s", cmp.Or(refusal.Name, refusal.Why))
	case standin.TooMuchMemory:
		c.Errorf("Memory specification can not be satisfied")
	case standin.TooManyCPUs:
		c.Errorf("CPU count per node can not be satisfied")
	}
	c.Linef("%s: %s", lead, sentence(err))
	return command.Failed
}
