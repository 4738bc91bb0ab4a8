package protocol

import "strings"

// Address names an actor. A child's address is its parent's, a slash, and the
// name that the parent gave it.
type Address string

// The addresses that do not depend on the scenario.
const (
	Clock      Address = "clock"
	Meta       Address = "meta"
	Koala      Address = "koala"
	Network    Address = "network"
	Classifier Address = "classifier"

	// Operator spawns the actors that have no parent.
	Operator Address = World + "/operator"
	// Loader feeds the sources with pages of jobs.
	Loader Address = World + "/loader"
	// Record takes the messages that are sent only to be in the trace.
	Record Address = World + "/record"
)

// World is the parent of every address outside the emulation. What comes from
// there is an input: a replay takes it from the trace.
const World Address = "world"

// SiteAddress returns the address of the actor that owns a site's nodes.
func SiteAddress(site string) Address { return Address("site/" + site) }

// BatchAddress returns the address of a site's batch system.
func BatchAddress(site string) Address { return Address("batch/" + site) }

// SourceAddress returns the address of the actor that submits a workload.
func SourceAddress(workload string) Address { return Address("source/" + workload) }

// Child returns the address of a's child with the given name.
func (a Address) Child(name string) Address { return a + "/" + Address(name) }

// Role returns the first element of a, such as "batch".
func (a Address) Role() string {
	role, _, _ := strings.Cut(string(a), "/")
	return role
}

// Name returns what follows the role, such as the site of a batch system.
func (a Address) Name() string {
	_, name, _ := strings.Cut(string(a), "/")
	return name
}

// Outside reports whether a belongs to the world outside the emulation.
func (a Address) Outside() bool { return strings.HasPrefix(string(a), string(World+"/")) }
