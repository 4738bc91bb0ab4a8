package units

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// MaxNodes bounds the nodes of a job and of a site.
const MaxNodes = 100_000_000

// ParseNodes reads a set of nodes such as "0-3 7" or "0-3,7".
func ParseNodes(text string) (protocol.NodeSet, error) {
	var ranges [][2]int
	for part := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(to)
		if err1 != nil || err2 != nil || last < first || last > 1000*MaxNodes {
			return nil, fmt.Errorf("%.40q is not a set of nodes; write it like 2, 2-3 or 0-3 7", text)
		}
		ranges = append(ranges, [2]int{first, last})
	}
	slices.SortFunc(ranges, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var nodes protocol.NodeSet
	for _, r := range ranges {
		n := len(nodes)
		if n > 0 && r[0] <= nodes[n-1][1]+1 {
			nodes[n-1][1] = max(nodes[n-1][1], r[1])
		} else {
			nodes = append(nodes, r)
		}
	}
	return nodes, nil
}
