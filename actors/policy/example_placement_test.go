package policy_test

import (
	"fmt"

	"github.com/gridstage/gridstage/actors/policy"
)

// fastestFirst gives each component the fastest site that has room for it.
type fastestFirst struct{}

func (fastestFirst) Place(view *policy.PlacementView) policy.PlacementPlan {
	plan := policy.PlacementPlan{Why: "they were the fastest with room"}
	taken := make([]int, len(view.Sites))
	for c, component := range view.Components {
		best := -1
		for s, site := range view.Sites {
			fits := site.Idle-taken[s] >= component.Nodes && (component.Site == "" || component.Site == site.Name)
			if fits && (best < 0 || site.Speed > view.Sites[best].Speed) {
				best = s
			}
		}
		if best < 0 {
			return policy.PlacementPlan{}
		}
		taken[best] += component.Nodes
		plan.Parts = append(plan.Parts, policy.Part{Component: c, Site: best, Nodes: component.Nodes})
	}
	return plan
}

func ExamplePlacement() {
	view := &policy.PlacementView{
		Components: []policy.Component{{Nodes: 4}, {Nodes: 2}},
		Sites:      []policy.PlacementSite{{Name: "old", Idle: 16, Speed: 1e9}, {Name: "new", Idle: 5, Speed: 4e9}},
	}
	for _, part := range (fastestFirst{}).Place(view).Parts {
		fmt.Println(part.Nodes, "nodes on", view.Sites[part.Site].Name)
	}
	// Output:
	// 4 nodes on new
	// 2 nodes on old
}
