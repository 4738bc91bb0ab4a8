package results

// Classification sums up the iterations of a run that classifies sites.
type Classification struct{}
