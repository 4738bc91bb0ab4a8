// Package placement holds KOALA's built-in placement policies. The report names
// them without defining them, so the definitions are ours. Ties go to the first
// site.
package placement

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
)

// Register adds the policies to r.
func Register(r *actors.Registry) {
	provide := func(name string, p policy.Placement) {
		actors.Provide[policy.NewPlacement](r, name, func(policy.Options) policy.Placement { return p })
	}
	provide("worst-fit", worstFit{})
	provide("close-to-files", closeToFiles{})
	provide("cluster-min", clusterMin{})
	provide("flexible-cluster-min", flexibleClusterMin{})
}

// GoesByShape reports whether a policy is known to give the same answer to jobs that ask
// for the same. A user's policy may tell them apart, or remember its calls.
func GoesByShape(p policy.Placement) bool {
	switch p.(type) {
	case worstFit, closeToFiles, clusterMin, flexibleClusterMin:
		return true
	}
	return false
}

// worstFit balances the load: each component takes the emptiest site.
type worstFit struct{}

func (worstFit) Place(v *policy.PlacementView) policy.PlacementPlan {
	return eachToBest(v, "each component took the site with the most idle nodes",
		func(idle []int, a, b int) bool { return idle[a] > idle[b] })
}

// closeToFiles saves transfers: each component takes the site that has the
// job's inputs soonest.
type closeToFiles struct{}

func (closeToFiles) Place(v *policy.PlacementView) policy.PlacementPlan {
	return eachToBest(v, "each component took the site with room that was closest to its files",
		func(_ []int, a, b int) bool { return v.Sites[a].Transfer < v.Sites[b].Transfer })
}

// clusterMin saves wide-area traffic: it fills the sites in the order of the idle
// nodes that they had before the job came.
type clusterMin struct{}

func (clusterMin) Place(v *policy.PlacementView) policy.PlacementPlan {
	return eachToBest(v, "it was packed into the sites with the most idle nodes",
		func(_ []int, a, b int) bool { return v.Sites[a].Idle > v.Sites[b].Idle })
}

// flexibleClusterMin is clusterMin that also chooses the split of a flexible job.
type flexibleClusterMin struct{}

func (flexibleClusterMin) Place(v *policy.PlacementView) policy.PlacementPlan {
	if !v.Flexible || v.Components[0].Site != "" {
		return clusterMin{}.Place(v)
	}
	order := make([]int, len(v.Sites))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(v.Sites[b].Idle, v.Sites[a].Idle) })
	plan := policy.PlacementPlan{Why: "it took what the sites with the most idle nodes had"}
	missing := v.Components[0].Nodes
	for _, site := range order {
		n := min(missing, v.Sites[site].Idle)
		plan.Parts = append(plan.Parts, policy.Part{Site: site, Nodes: n})
		missing -= n
		if missing == 0 {
			return plan
		}
	}
	return policy.PlacementPlan{}
}

// A preference reports whether site a is better than b, given what the job's
// earlier components have left idle.
type preference func(idle []int, a, b int) bool

// eachToBest gives each component in turn the best site that has room for it. If
// a free component thereby takes the room of a fixed one, the fixed ones go first.
func eachToBest(v *policy.PlacementView, why string, better preference) policy.PlacementPlan {
	var all, fixed, free []int
	for i, c := range v.Components {
		all = append(all, i)
		if c.Site != "" {
			fixed = append(fixed, i)
		} else {
			free = append(free, i)
		}
	}
	parts := inOrder(v, all, better)
	if free == nil {
		why = "it named them"
	} else if parts == nil && fixed != nil {
		parts = inOrder(v, append(fixed, free...), better)
	}
	return policy.PlacementPlan{Parts: parts, Why: why}
}

func inOrder(v *policy.PlacementView, components []int, better preference) (parts []policy.Part) {
	idle := make([]int, len(v.Sites))
	for i, site := range v.Sites {
		idle[i] = site.Idle
	}
	for _, component := range components {
		c, best := v.Components[component], -1
		for i, site := range v.Sites {
			if idle[i] >= c.Nodes && (c.Site == "" || c.Site == site.Name) && (best < 0 || better(idle, i, best)) {
				best = i
			}
		}
		if best < 0 {
			return nil
		}
		idle[best] -= c.Nodes
		parts = append(parts, policy.Part{Component: component, Site: best, Nodes: c.Nodes})
	}
	return parts
}
