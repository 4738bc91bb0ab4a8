package meta

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/tidings"
	"github.com/gridstage/gridstage/protocol"
)

var absorbed = []string{new(protocol.Outdated).Kind(), new(tidings.Outlook).Kind()}

// Promise implements actors.Promiser. A site that has changed is asked again only
// when a task comes.
func (*meta) Promise() actors.Promise { return actors.Promise{Absorbs: absorbed} }
