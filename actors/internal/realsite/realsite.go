// Package realsite is a site whose nodes are real workers.
package realsite

import "github.com/gridstage/gridstage/actors"

// Register adds the actor to a registry.
func Register(*actors.Registry) {}
