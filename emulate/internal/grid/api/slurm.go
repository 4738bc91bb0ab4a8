package api

import "github.com/gridstage/gridstage/emulate/internal/grid/standin"

// The calls of the stand-in for Slurm. Only a grid's owner may make them.
var (
	SlurmSubmit    = Method[standin.Submission, standin.Accepted]("slurm-submit")
	SlurmControl   = Method[standin.Control, standin.Controlled]("slurm-control")
	SlurmJobs      = Method[standin.Query, standin.Listing]("slurm-jobs")
	SlurmOverview  = Method[None, standin.Overview]("slurm-overview")
	SlurmStartStep = Method[standin.StepStart, standin.StepStarted]("slurm-start-step")
	SlurmEndStep   = Method[standin.StepEnd, None]("slurm-end-step")
	SlurmWatch     = Method[standin.Watch, standin.Watched]("slurm-watch")
)
