package workload

import (
	"cmp"
	"strconv"
	"strings"
)

// An swfHeader holds what the comments of an SWF log say.
type swfHeader struct {
	maxProcs, maxNodes int
	// start is time zero in Unix seconds, or 0.
	start              int64
	partitions, queues numberedNames
}

func (h *swfHeader) read(comment string) {
	key, value, _ := strings.Cut(comment, ":")
	words := strings.Fields(strings.TrimRight(value, ",; \t"))
	if len(words) == 0 {
		return
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(words[0], ",", "")) // what is no number states nothing
	switch strings.ToLower(strings.TrimSpace(key)) {
	case "maxprocs":
		h.maxProcs = max(n, 0)
	case "maxnodes":
		h.maxNodes = max(n, 0)
	case "unixstarttime":
		if n > 0 && n < latestUnixTime {
			h.start = int64(n)
		}
	case "partition":
		h.partitions.define(words)
	case "queue":
		h.queues.define(words)
	}
}

// numberedNames holds the names that a header gives to numbers.
type numberedNames struct {
	byNumber map[string]string
	taken    map[string]bool
}

// define takes a number and a name. More words than these are a description.
func (n *numberedNames) define(words []string) {
	if len(words) != 2 || n.taken[words[1]] {
		return
	}
	if n.taken == nil {
		n.byNumber, n.taken = map[string]string{}, map[string]bool{}
	}
	n.byNumber[words[0]], n.taken[words[1]] = words[1], true
}

// name returns the name of a number, or else the number after a prefix. It is empty
// for no number.
func (n *numberedNames) name(prefix string, number []byte) string {
	if number == nil {
		return ""
	}
	return cmp.Or(n.byNumber[string(number)], prefix+string(number))
}
