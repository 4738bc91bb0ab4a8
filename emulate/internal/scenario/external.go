package scenario

// External is a scheduler in another process.
type External struct{}

func (s *Scenario) checkExternal() error { return nil }
