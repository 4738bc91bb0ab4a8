// Gridstage emulates a computing grid with one process per actor.
package main

import (
	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate"
)

func main() { emulate.Main(builtin.Registry()) }
