package units

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// MaxNodes bounds the nodes of a job and of a site.
const MaxNodes = 100_000_000

// ParseNodes reads a set of nodes such as "0-3 7" or "0-3,7".
func ParseNodes(text string) (protocol.NodeSet, error) {
	var nodes protocol.NodeSet
	for part := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(to)
		if err1 != nil || err2 != nil || last < first || last > 1000*MaxNodes {
			return nil, fmt.Errorf("%q is not a set of nodes; write it like 2, 2-3 or 0-3 7", text)
		}
		nodes = nodes.Union(protocol.NodeRange(first, last-first+1))
	}
	return nodes, nil
}
