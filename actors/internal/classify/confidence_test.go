package classify

import (
	"testing"

	"pgregory.net/rapid"
)

func TestConfidenceAgreesWithACountOfEachPair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &classifier{sitesByName: map[string]*site{}}
		for _, name := range []string{"outsider", "a", "b", "c", "d"} {
			c.site(name)
		}
		class := &class{sites: c.sites[1:rapid.IntRange(2, len(c.sites)).Draw(t, "end")]}
		b := &batch{app: c.application(""), tasks: make([]task, rapid.IntRange(0, 12).Draw(t, "tasks"))}
		b.admitted = len(b.tasks)
		for i := range b.tasks {
			for _, s := range c.sites {
				if draw := rapid.IntRange(0, 60).Draw(t, "result"); draw%3 != 1 {
					b.app.observe(&run{task: &b.tasks[i], site: s, result: "01"[draw/60:][:1]})
				}
			}
		}
		want := 1.0
		for pair := range pairsOf(class.sites) {
			var e evidence
			for i := range b.tasks {
				switch x, y := b.tasks[i].resultOn(pair[0]), b.tasks[i].resultOn(pair[1]); {
				case x != nil && y != nil && x.result != y.result:
					want = 0
				case x != nil && y != nil:
					e.shared++
				case x != nil || y != nil:
					e.unseen++
				}
			}
			want = min(want, equation1(e))
		}
		if got := b.confidence(class); !near(got, want) {
			t.Fatalf("the confidence is %v, want %v", got, want)
		}
	})
}
