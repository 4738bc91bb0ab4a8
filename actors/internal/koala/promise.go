package koala

import (
	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/tidings"
)

var absorbed = []string{new(tidings.QuietAvailability).Kind()}

// Promise implements actors.Promiser.
func (*koala) Promise() actors.Promise { return actors.Promise{Absorbs: absorbed} }
