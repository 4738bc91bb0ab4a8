package policy_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
)

// widestFirst is all that it takes to give EASY another order.
type widestFirst struct{}

func (widestFirst) Sort(_ *policy.BatchView, jobs []*policy.BatchJob) {
	slices.SortStableFunc(jobs, func(a, b *policy.BatchJob) int { return cmp.Compare(b.Nodes, a.Nodes) })
}

func ExampleOrder() {
	jobs := []*policy.BatchJob{{ID: "jobs!narrow", Nodes: 2}, {ID: "jobs!wide", Nodes: 8}}
	widestFirst{}.Sort(new(policy.BatchView), jobs)
	fmt.Println(jobs[0].ID)
	// Output: jobs!wide
}
