package yamldoc

// Names holds the names of a list's elements, and where each was written.
type Names map[string]*Node

// Add returns bad input if the element at a place has no name, or one that is
// taken. What is a noun such as "group".
func (names Names) Add(at Place, what, name string) error {
	n, other := at.At("name"), names[name]
	switch {
	case name == "":
		return n.Errorf("the %s needs a name", what)
	case other != nil && other.File == n.File && other.Line > 0:
		return n.Errorf("%s %q is already defined on line %d; give each %[1]s its own name", what, name, other.Line)
	case other != nil:
		return n.Errorf("%s %q is already defined in %s; give each %[1]s its own name", what, name, other.File)
	}
	names[name] = n
	return nil
}
