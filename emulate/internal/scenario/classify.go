package scenario

// Study holds the settings of the classifier.
type Study struct{}

func (s *Scenario) checkClassify() error { return nil }

func (s *Scenario) classifyCast() []Member { return nil }

// classifyJobs returns the least number of jobs that the classifier submits.
func (s *Scenario) classifyJobs() int { return 0 }
