package timeline

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

const forever = protocol.Duration(protocol.Never)

// gaps bounds how long some number of nodes stays free, from any time in each page. A
// bound may be too high: taking nodes leaves it, and the next search that it misleads
// corrects it.
type gaps struct {
	// widths are the numbers that were searched for, in ascending order. Longest has a
	// row for each, with a bound for each page.
	widths  []int
	longest [][]protocol.Duration
	// shortest is no longer than any search so far. Shorter gaps, which are most, need
	// not be counted.
	shortest protocol.Duration
}

// of returns the bounds for a search, which may correct them.
func (g *gaps) of(nodes int, d protocol.Duration, pages int) []protocol.Duration {
	if g.widths == nil || d < g.shortest {
		*g = gaps{shortest: d - d/8} // with a margin, so that this is rare
	}
	i := g.rank(nodes)
	if i == len(g.widths) || g.widths[i] != nodes {
		g.widths = slices.Insert(g.widths, i, nodes)
		g.longest = slices.Insert(g.longest, i, slices.Repeat([]protocol.Duration{forever}, pages))
	}
	return g.longest[i]
}

// rank counts the widths that are less than one.
func (g *gaps) rank(nodes int) int {
	if len(g.widths) == 0 || nodes <= g.widths[0] {
		return 0
	}
	i := 0
	for n := len(g.widths); n > 1; n -= n / 2 {
		i += n / 2 & notAbove(g.widths[i+n/2], nodes-1)
	}
	return i + 1
}

// raise allows for a gap of some length, for a range of widths in a range of pages.
func (g *gaps) raise(narrowest, widest, firstPage, lastPage int, length protocol.Duration) {
	for i := g.rank(narrowest); i < len(g.widths) && g.widths[i] <= widest; i++ {
		row := g.longest[i]
		for page := firstPage; page <= lastPage; page++ {
			row[page] = max(row[page], length)
		}
	}
}

func (g *gaps) dropFirst() {
	for i, row := range g.longest {
		g.longest[i] = row[1:]
	}
}

// split makes two pages of one.
func (g *gaps) split(page int) {
	for i, row := range g.longest {
		g.longest[i] = slices.Insert(row, page, row[page])
	}
}

// join makes one of a page and the next.
func (g *gaps) join(page int) {
	for i, row := range g.longest {
		row[page] = max(row[page], row[page+1])
		g.longest[i] = slices.Delete(row, page+1, page+2)
	}
}
