package classify

// NoAccident is the paper's Equation 1, for two sites that differed in some of the tasks
// that they share. It returns the probability that they differ in none of the unseen
// tasks, and whether that reaches alpha.
func NoAccident(shared, accidents, unseen int, alpha float64) (p float64, compatible bool) {
	e := evidence{unseen: unseen, accidents: accidents, shared: shared}
	p = e.p()
	return p, e.reaches(p, alpha)
}
