package bundle

import (
	"fmt"
	"path"
	"slices"
)

// An UnfitError names something that a bundle cannot hold.
type UnfitError struct {
	Name string
	// What completes "It is ...".
	What string
}

func (e *UnfitError) Error() string { return fmt.Sprintf("%q is %s", path.Clean(e.Name), e.What) }

// maxNamed keeps a folder of a million links from filling a message or a screen.
const maxNamed = 20

// Omissions lists what was left out of bundles. It names the first few entries,
// and counts the others.
type Omissions struct {
	named  []string
	others int
}

// Add notes one entry.
func (o *Omissions) Add(entry *UnfitError) {
	if len(o.named) == maxNamed {
		o.others++
		return
	}
	o.named = append(o.named, fmt.Sprintf("%q, %s", path.Clean(entry.Name), entry.What))
}

// Lines returns phrases that each complete "Left out: ...".
func (o *Omissions) Lines() []string {
	if o.others == 0 {
		return o.named
	}
	return append(slices.Clone(o.named), fmt.Sprintf("%d more of that kind", o.others))
}
