// Package classify is the classifier of sites.
package classify

import "github.com/gridstage/gridstage/actors"

// Register adds the actor to a registry.
func Register(*actors.Registry) {}
