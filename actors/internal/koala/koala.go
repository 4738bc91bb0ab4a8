// Package koala is the KOALA grid scheduler.
package koala

import "github.com/gridstage/gridstage/actors"

// Register adds the actor to a registry.
func Register(*actors.Registry) {}
