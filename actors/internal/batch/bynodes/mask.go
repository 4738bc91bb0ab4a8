package bynodes

import (
	"math/bits"

	"github.com/gridstage/gridstage/protocol"
)

// A mask has one bit for each node of a site. Unlike a NodeSet it changes in
// place, which a search through many spans needs. Operands have one length.
type mask []uint64

const wordBits = 64

func (m mask) count() (n int) {
	for _, word := range m {
		n += bits.OnesCount64(word)
	}
	return n
}

func (m mask) intersect(other mask) {
	for i := range m {
		m[i] &= other[i]
	}
}

func (m mask) add(other mask) {
	for i := range m {
		m[i] |= other[i]
	}
}

func (m mask) remove(other mask) {
	for i := range m {
		m[i] &^= other[i]
	}
}

// keepLowest clears all but the n lowest nodes.
func (m mask) keepLowest(n int) {
	for i := range m {
		if n == 0 {
			clear(m[i:])
			return
		}
		for bits.OnesCount64(m[i]) > n {
			m[i] &^= 1 << (bits.Len64(m[i]) - 1)
		}
		n -= bits.OnesCount64(m[i])
	}
}

// addNodes sets the bits of nodes, where bit 0 is node first.
func (m mask) addNodes(nodes protocol.NodeSet, first int) {
	for _, r := range nodes {
		for bit, end := r[0]-first, r[1]-first+1; bit < end; {
			run := min(end-bit, wordBits-bit%wordBits)
			m[bit/wordBits] |= (1<<run - 1) << (bit % wordBits)
			bit += run
		}
	}
}

// nodes is the inverse of addNodes.
func (m mask) nodes(first int) (nodes protocol.NodeSet) {
	for i, word := range m {
		for word != 0 {
			low := bits.TrailingZeros64(word)
			run := bits.TrailingZeros64(^(word >> low))
			word &^= (1<<run - 1) << low
			from := first + i*wordBits + low
			last := len(nodes) - 1
			if last >= 0 && nodes[last][1] == from-1 {
				nodes[last][1] += run
			} else {
				nodes = append(nodes, [2]int{from, from + run - 1})
			}
		}
	}
	return nodes
}
