package koala

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

var absorbed = []string{new(protocol.QuietAvailability).Kind()}

// Promise implements actors.Promiser.
func (*koala) Promise() actors.Promise { return actors.Promise{Absorbs: absorbed} }
