package classify

import "github.com/gridstage/gridstage/protocol"

const whyNeverDiffered = "they have never differed"

// Compared is the paper's method for sites whose results were compared elsewhere.
// See builtin.Classify.
func Compared(sites []string, pairs []protocol.Pair, future int, alpha float64) (classes [][]string) {
	compatible := map[[2]string]bool{}
	for i := range pairs {
		p := &pairs[i]
		assessCompared(p, future, alpha)
		compatible[[2]string{p.A, p.B}] = p.Compatible
		compatible[[2]string{p.B, p.A}] = p.Compatible
	}
	holds := func(x, y int) bool { return compatible[[2]string{sites[x], sites[y]}] }
	for _, group := range newRelation(len(sites), holds).firstFit() {
		var class []string
		for _, x := range group {
			class = append(class, sites[x])
		}
		classes = append(classes, class)
	}
	return classes
}

func assessCompared(p *protocol.Pair, future int, alpha float64) {
	p.Unseen = future + p.TasksA + p.TasksB - 2*p.Shared
	e := evidence{unseen: p.Unseen, accidents: p.Accidents, shared: p.Shared}
	p.P = e.p()
	switch {
	case alpha > 0 && e.reaches(p.P, alpha):
		p.Compatible, p.Why = true, whyAlpha
	case p.Accidents > 0:
		p.Compatible, p.Why = false, whyDiffered
	case alpha == 0 && p.Shared > 0:
		p.Compatible, p.Why = true, whyNeverDiffered
	default:
		p.Compatible, p.Why = false, whyTooFew
	}
}
