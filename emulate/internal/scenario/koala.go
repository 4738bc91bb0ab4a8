package scenario

// Koala holds the settings of KOALA.
type Koala struct{}

var defaultKoala = Koala{}

// DataFile is a file that jobs take as input.
type DataFile struct{}

func (s *Scenario) checkKoala() error { return nil }

func (s *Scenario) koalaCast() []Member { return nil }
