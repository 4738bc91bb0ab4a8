package builtin

import "github.com/gridstage/gridstage/actors/internal/classify"

// NoAccident is the built-in classifier's verdict on two sites that differed in some of
// the tasks that they share. It returns the probability that they differ in none of
// the unseen tasks, and whether that reaches alpha.
func NoAccident(shared, accidents, unseen int, alpha float64) (p float64, compatible bool) {
	return classify.NoAccident(shared, accidents, unseen, alpha)
}
