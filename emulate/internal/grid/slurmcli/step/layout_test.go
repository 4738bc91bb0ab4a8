package step

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// fits tries every choice of nodes.
func fits(w Wish, nodes []Node) bool {
	for choice := uint(1); choice < 1<<len(nodes); choice++ {
		room, allowed := 0, true
		for i, node := range nodes {
			tasks, chosen := node.CPUs/w.CPUsPerTask, choice>>i&1 == 1
			if chosen {
				room += tasks
			}
			allowed = allowed && (chosen || !slices.Contains(w.Required, node.Name))
			allowed = allowed && (!chosen || tasks > 0 && !slices.Contains(w.Excluded, node.Name))
		}
		if n := bits.OnesCount(choice); allowed && n >= w.Nodes && n <= w.MaxNodes && (room >= w.Tasks || w.Overcommit) {
			return true
		}
	}
	return false
}

func TestAStepIsLaidOutWheneverItFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes []Node
		var w Wish
		for i, cpus := range rapid.SliceOfN(rapid.IntRange(1, 6), 1, 5).Draw(t, "CPUs") {
			nodes = append(nodes, Node{Name: fmt.Sprint(i), CPUs: cpus})
			switch rapid.IntRange(0, 7).Draw(t, "role") {
			case 6:
				w.Required = append(w.Required, nodes[i].Name)
			case 7:
				w.Excluded = append(w.Excluded, nodes[i].Name)
			}
		}
		w.Nodes = rapid.IntRange(1, len(nodes)).Draw(t, "nodes")
		w.MaxNodes = rapid.IntRange(w.Nodes, 5).Draw(t, "most nodes")
		w.Tasks, w.CPUsPerTask = rapid.IntRange(w.MaxNodes, 10).Draw(t, "tasks"), rapid.IntRange(1, 2).Draw(t, "CPUs per task")
		w.Exact, w.Overcommit, w.Cyclic = rapid.Bool().Draw(t, "exact"), rapid.Bool().Draw(t, "overcommit"), rapid.Bool().Draw(t, "cyclic")

		layout := w.Lay(nodes)
		if (layout != nil) != fits(w, nodes) {
			t.Fatalf("%+v is laid out as %v", w, layout)
		}
		var ranks []int
		for _, node := range layout {
			has, needs := nodes[slices.Index(Layout(nodes).Names(), node.Name)].CPUs, len(node.Ranks)*w.CPUsPerTask
			if needs == 0 || node.CPUs > has || needs > node.CPUs && !w.Overcommit || !w.Exact && node.CPUs < has || w.Exact && node.CPUs > needs {
				t.Fatalf("%+v takes %v of %d CPUs", w, node, has)
			}
			ranks = append(ranks, node.Ranks...)
		}
		if w.Cyclic {
			slices.Sort(ranks)
		}
		for i, rank := range ranks {
			if rank != i || len(ranks) != w.Tasks {
				t.Fatalf("%+v has the ranks %v", w, layout)
			}
		}
	})
}

func TestOvercommittingHasABound(t *testing.T) {
	nodes := []Node{{Name: "a", CPUs: 1}, {Name: "b", CPUs: 4}}
	for tasks, want := range map[int]int{1024: 1024, 1025: 0, 1<<31 - 1: 0} {
		if got := (Wish{Nodes: 2, Tasks: tasks, Overcommit: true}).Lay(nodes).Tasks(); got != want {
			t.Errorf("of %d tasks, %d are laid out, and %d should be", tasks, got, want)
		}
	}
}

func TestLabelsGoBeforeLinesHoweverTheyAreWritten(t *testing.T) {
	var got strings.Builder
	stream := &labeller{to: &got, label: "1: "}
	for _, piece := range []string{"a", "b\n\nc", "\nd"} {
		if _, err := stream.Write([]byte(piece)); err != nil {
			t.Fatal(err)
		}
	}
	stream.finish()
	if want := "1: ab\n1: \n1: c\n1: d\n"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}
