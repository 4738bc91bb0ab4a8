package bynodes

import "github.com/gridstage/gridstage/protocol"

// These are the operations of protocol.NodeSet, but they append their result to a set
// that is used again. NodeSet's own allocate for each span that a search or a change goes
// through, and with them a deep queue takes twice as long.

func appendUnion(to, a, b protocol.NodeSet) protocol.NodeSet {
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0][0] < a[0][0] {
			a, b = b, a
		}
		last := len(to) - 1
		if last >= 0 && a[0][0] <= to[last][1]+1 {
			to[last][1] = max(to[last][1], a[0][1])
		} else {
			to = append(to, a[0])
		}
		a = a[1:]
	}
	return to
}

func appendMinus(to, a, b protocol.NodeSet) protocol.NodeSet {
	for _, r := range a {
		for ; len(b) > 0 && b[0][0] <= r[1]; b = b[1:] {
			if b[0][0] > r[0] {
				to = append(to, [2]int{r[0], b[0][0] - 1})
			}
			r[0] = max(r[0], b[0][1]+1)
			if r[0] > r[1] {
				break // b[0] may reach into the next range too
			}
		}
		if r[0] <= r[1] {
			to = append(to, r)
		}
	}
	return to
}

func appendIntersection(to, a, b protocol.NodeSet) protocol.NodeSet {
	for len(a) > 0 && len(b) > 0 {
		first, last := max(a[0][0], b[0][0]), min(a[0][1], b[0][1])
		if first <= last {
			to = append(to, [2]int{first, last})
		}
		if a[0][1] == last {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return to
}

func appendLowest(to, a protocol.NodeSet, n int) protocol.NodeSet {
	for i := 0; i < len(a) && n > 0; i++ {
		to = append(to, [2]int{a[i][0], min(a[i][1], a[i][0]+n-1)})
		n -= a[i][1] - a[i][0] + 1
	}
	return to
}
