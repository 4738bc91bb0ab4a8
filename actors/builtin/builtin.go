// Package builtin registers Gridstage's own actors and policies by name.
package builtin

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch"
	"github.com/gridstage/gridstage/actors/internal/batch/backfill"
	"github.com/gridstage/gridstage/actors/internal/batch/bynodes"
	"github.com/gridstage/gridstage/actors/internal/batch/composed"
	"github.com/gridstage/gridstage/actors/internal/batch/parts"
	"github.com/gridstage/gridstage/actors/internal/batch/slurm"
	"github.com/gridstage/gridstage/actors/internal/classify"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/internal/health"
	"github.com/gridstage/gridstage/actors/internal/holder"
	"github.com/gridstage/gridstage/actors/internal/koala"
	"github.com/gridstage/gridstage/actors/internal/meta"
	"github.com/gridstage/gridstage/actors/internal/site/emulated"
	"github.com/gridstage/gridstage/actors/internal/site/real"
	"github.com/gridstage/gridstage/actors/internal/source"
	"github.com/gridstage/gridstage/protocol"
)

// Registry returns a new registry of everything built in, to which a program
// can add its own.
func Registry() *actors.Registry {
	r := new(actors.Registry)
	r.Messages(&protocol.Settled{}, &protocol.Waiting{}, &protocol.Ended{})
	backfill.Register(r)
	bynodes.Register(r)
	composed.Register(r)
	parts.Register(r)
	slurm.Register(r)
	batch.Register(r)
	meta.Register(r)
	holder.Register(r)
	health.Register(r)
	real.Register(r)
	koala.Register(r)
	classify.Register(r)
	external.Register(r)
	emulated.Register(r)
	source.Register(r)
	return r
}
