package placement

import (
	"slices"
	"testing"

	"github.com/gridstage/gridstage/actors/policy"
)

// No scenario can ask for this, but a user's actor can.
func TestAFlexibleComponentKeepsToItsSite(t *testing.T) {
	plan := flexibleClusterMin{}.Place(&policy.PlacementView{
		Flexible:   true,
		Components: []policy.Component{{Nodes: 2, Site: "small"}},
		Sites:      []policy.PlacementSite{{Name: "large", Idle: 8}, {Name: "small", Idle: 2}},
	})
	want := []policy.Part{{Site: 1, Nodes: 2}}
	if !slices.Equal(plan.Parts, want) {
		t.Errorf("the parts are %v, want %v", plan.Parts, want)
	}
}
