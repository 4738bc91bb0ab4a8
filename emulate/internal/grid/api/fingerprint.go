package api

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Fingerprint is what a worker's jobs compute with, as seen from inside its
// wrapper. A part that could not be found is empty.
type Fingerprint struct {
	// ID is equal for equal fingerprints, and empty if nothing is known.
	ID string `msgpack:"id" json:"id"`
	// Label is the operator's word for what the other parts miss.
	Label string `msgpack:"label" json:"label"`
	OS    string `msgpack:"os" json:"os"`
	Libc  string `msgpack:"libc" json:"libc"`
	Libm  string `msgpack:"libm" json:"libm"`
	CPU   string `msgpack:"cpu" json:"cpu"`
	// Env has the variables that are known to steer numerical libraries.
	Env string `msgpack:"env" json:"env"`
}

// A Trait is a part of a fingerprint.
type Trait struct{ Name, Value string }

// Traits lists the parts, always in the same order.
func (f Fingerprint) Traits() []Trait {
	return []Trait{{"label", f.Label}, {"os", f.OS}, {"libc", f.Libc}, {"libm", f.Libm}, {"cpu", f.CPU}, {"env", f.Env}}
}

// Identified returns f with its ID.
func (f Fingerprint) Identified() Fingerprint {
	f.ID = ""
	if f != (Fingerprint{}) {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", f.Traits()))
		f.ID = fmt.Sprintf("%x", sum[:6])
	}
	return f
}

// InImage returns the ID of the fingerprint of a process that ran in an image, given
// its worker's and the image's digest. With no digest that is the worker's.
func InImage(workerID, digest string) string {
	if digest == "" {
		return workerID
	}
	sum := sha256.Sum256([]byte(workerID + " " + digest))
	return fmt.Sprintf("%x", sum[:6])
}

// Contrast names the parts in which two fingerprints differ.
func (f Fingerprint) Contrast(other Fingerprint) string {
	var names []string
	theirs := other.Traits()
	for i, ours := range f.Traits() {
		if ours != theirs[i] {
			names = append(names, ours.Name)
		}
	}
	return strings.Join(names, ", ")
}

// Mixed returns a sentence for each site whose workers differ from each other.
func Mixed(workers []WorkerStatus) (notes []string) {
	first := map[string]WorkerStatus{}
	var told []string
	for _, w := range workers {
		switch other, seen := first[w.Site]; {
		case w.Slots == 0: // it has not reported since a restart
		case !seen:
			first[w.Site] = w
		case other.Fingerprint.ID != w.Fingerprint.ID && !slices.Contains(told, w.Site):
			told = append(told, w.Site)
			notes = append(notes, fmt.Sprintf("the workers of site %s are not alike: %s and %s differ in %s; give each kind a site of its own",
				w.Site, other.Host, w.Host, other.Fingerprint.Contrast(w.Fingerprint)))
		}
	}
	return notes
}
