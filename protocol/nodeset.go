package protocol

import "strconv"

// NodeSet is a set of nodes, which are numbered across the grid. It lists the
// first and last node of each range, in ascending order, and no two ranges
// touch. Its methods never change their operands.
type NodeSet [][2]int

// NodeRange returns the n nodes from first on.
func NodeRange(first, n int) NodeSet {
	if n <= 0 {
		return nil
	}
	return NodeSet{{first, first + n - 1}}
}

// Len returns the number of nodes in s.
func (s NodeSet) Len() int {
	n := 0
	for _, r := range s {
		n += r[1] - r[0] + 1
	}
	return n
}

// Lowest returns the n lowest-numbered nodes of s, or all if it has fewer.
func (s NodeSet) Lowest(n int) NodeSet {
	var low NodeSet
	for _, r := range s {
		if n <= 0 {
			break
		}
		low = append(low, [2]int{r[0], min(r[1], r[0]+n-1)})
		n -= r[1] - r[0] + 1
	}
	return low
}

// Union returns the nodes that are in s or in t.
func (s NodeSet) Union(t NodeSet) NodeSet {
	if len(s) == 0 {
		return t
	}
	union := make(NodeSet, 0, len(s)+len(t))
	for len(s) > 0 {
		if len(t) > 0 && t[0][0] < s[0][0] {
			s, t = t, s
		}
		if last := len(union) - 1; last >= 0 && s[0][0] <= union[last][1]+1 {
			union[last][1] = max(union[last][1], s[0][1])
		} else {
			union = append(union, s[0])
		}
		s = s[1:]
		if len(s) == 0 {
			s, t = t, nil
		}
	}
	return union
}

// Minus returns the nodes of s that are not in t.
func (s NodeSet) Minus(t NodeSet) NodeSet {
	var rest NodeSet
	for _, r := range s {
		for ; len(t) > 0 && t[0][0] <= r[1]; t = t[1:] {
			if t[0][0] > r[0] {
				rest = append(rest, [2]int{r[0], t[0][0] - 1})
			}
			r[0] = max(r[0], t[0][1]+1)
			if r[0] > r[1] {
				break // t[0] may reach into the next range too
			}
		}
		if r[0] <= r[1] {
			if rest == nil {
				rest = make(NodeSet, 0, len(s))
			}
			rest = append(rest, r)
		}
	}
	return rest
}

// Intersect returns the nodes that are in both s and t.
func (s NodeSet) Intersect(t NodeSet) NodeSet { return s.Minus(s.Minus(t)) }

// String returns s as Batsim writes it, such as "0-3 7".
func (s NodeSet) String() string {
	b := make([]byte, 0, 32)
	for i, r := range s {
		if i > 0 {
			b = append(b, ' ')
		}
		b = strconv.AppendInt(b, int64(r[0]), 10)
		if r[1] > r[0] {
			b = strconv.AppendInt(append(b, '-'), int64(r[1]), 10)
		}
	}
	return string(b)
}
