package results

import "github.com/gridstage/gridstage/protocol"

// A pairList holds the pairs of a classification until it is known to be its iteration's
// last. They grow as the square of the sites, and most are alike but for their names, so
// it keeps each name and each finding once, in about a tenth of the message's memory.
type pairList struct {
	sites numbering[string]
	// findings are pairs without their sites.
	findings numbering[protocol.Pair]
	pairs    []numberedPair
}

type numberedPair struct{ a, b, finding int32 }

func newPairList(pairs []protocol.Pair) *pairList {
	l := &pairList{pairs: make([]numberedPair, len(pairs))}
	for i, pair := range pairs {
		a, b := l.sites.of(pair.A), l.sites.of(pair.B)
		pair.A, pair.B = "", ""
		l.pairs[i] = numberedPair{a, b, l.findings.of(pair)}
	}
	l.sites.numbers, l.findings.numbers = nil, nil // only the values are read from now on
	return l
}

// all yields the pairs as they were given.
func (l *pairList) all(yield func(protocol.Pair) bool) {
	for _, numbered := range l.pairs {
		pair := l.findings.values[numbered.finding]
		pair.A, pair.B = l.sites.values[numbered.a], l.sites.values[numbered.b]
		if !yield(pair) {
			return
		}
	}
}

// A numbering gives each distinct value its index in values.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]int32
}

func (n *numbering[T]) of(value T) int32 {
	number, known := n.numbers[value]
	if !known {
		if n.numbers == nil {
			n.numbers = map[T]int32{}
		}
		number = int32(len(n.values))
		n.values, n.numbers[value] = append(n.values, value), number
	}
	return number
}
