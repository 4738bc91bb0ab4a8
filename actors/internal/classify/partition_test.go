package classify

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// fewestByForce tries every partition of the items from x on.
func fewestByForce(r relation, classes [][]int, x int) int {
	if x == len(r) {
		return len(classes)
	}
	fewest := fewestByForce(r, append(slices.Clone(classes), []int{x}), x+1)
	for i, class := range classes {
		if r.admits(class, x) {
			with := slices.Clone(classes)
			with[i] = append(slices.Clone(class), x)
			fewest = min(fewest, fewestByForce(r, with, x+1))
		}
	}
	return fewest
}

func isPartition(r relation, classes [][]int) bool {
	for _, class := range classes {
		for i, x := range class {
			if !r.admits(class[:i], x) {
				return false
			}
		}
	}
	all := slices.Sorted(slices.Values(slices.Concat(classes...)))
	return len(all) == len(r) && len(slices.Compact(all)) == len(r)
}

func TestFewestIsTheLeastOnFewSites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRelation(rapid.IntRange(1, 9).Draw(t, "sites"), func(int, int) bool { return rapid.Bool().Draw(t, "compatible") })
		got, first := r.fewest(), r.firstFit()
		if want := fewestByForce(r, nil, 0); !isPartition(r, got) || len(got) != want {
			t.Fatalf("%v is no partition into %d classes", got, want)
		}
		if len(got) == len(first) && !reflect.DeepEqual(got, first) {
			t.Fatalf("%v is no better than Algorithm 1's %v", got, first)
		}
	})
}

func TestFewestBeatsAlgorithm1OnManySites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{40, 200} {
		r := newRelation(n, func(int, int) bool { return random.IntN(2) == 0 })
		if got, first := r.fewest(), r.firstFit(); !isPartition(r, got) || len(got) >= len(first) {
			t.Errorf("%d sites: %v is no partition into fewer than %d classes", n, got, len(first))
		}
	}
}

func TestAroundKeepsABlockWhole(t *testing.T) {
	// Algorithm 1 would put 1 with 0, and so part it from 2.
	r := newRelation(3, func(x, y int) bool { return y == x+1 })
	want := [][]int{{0}, {1, 2}}
	if got := r.around(want, relation.firstFit); !reflect.DeepEqual(got, want) {
		t.Errorf("the classes are %v, want %v", got, want)
	}
}
