// Package form reads the forms in which Slurm's commands take values: times, sizes,
// signals, arrays, dependencies and the like. Each function reports whether the text had
// its form, and leaves the complaint to the command, as each has its own words.
package form

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// MiB is the unit in which Slurm counts memory.
const MiB = 1 << 20

// Number reads a whole number that is not negative, and fits 31 bits. It may have blanks
// around it, as one from wc has.
func Number(text string) (n int, ok bool) {
	parsed, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "+"), 10, 31)
	return int(parsed), err == nil
}

// scaledNumber reads a Number that may end in k or m, for 1024 and its square.
func scaledNumber(text string) (n int, ok bool) {
	digits, factor := strings.ToLower(text), 1
	if rest, found := strings.CutSuffix(digits, "k"); found {
		digits, factor = rest, 1<<10
	} else if rest, found := strings.CutSuffix(digits, "m"); found {
		digits, factor = rest, 1<<20
	}
	n, ok = Number(digits)
	return n * factor, ok && n*factor < 1<<31
}

var spanForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:(\d+)-)?(\d+(?::\d+){0,2})?$`) })

// longestSpan is in seconds. It keeps sums of times far from overflowing.
const longestSpan = 1 << 32

// Span reads M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
func Span(text string) (span protocol.Duration, ok bool) {
	m := spanForm().FindStringSubmatch(text)
	if m == nil || text == "" {
		return 0, false
	}
	days, parts := m[1], strings.FieldsFunc(m[2], func(r rune) bool { return r == ':' })
	units := []int{60, 1}
	switch {
	case days != "":
		parts, units = append([]string{days}, parts...), []int{24 * 3600, 3600, 60, 1}
	case len(parts) == 3:
		units = []int{3600, 60, 1}
	}
	seconds := 0
	for i, part := range parts {
		n, ok := Number(part)
		if !ok {
			return 0, false
		}
		seconds += n * units[i]
	}
	return protocol.Duration(min(seconds, longestSpan)) * protocol.Second, true
}

// Limit reads a time limit, which is a Span rounded up to minutes. Zero, -1, "infinite"
// and "unlimited" are standin.NoLimit.
func Limit(text string) (limit protocol.Duration, ok bool) {
	span, ok := Span(text)
	if ok && span == 0 || text == "-1" || strings.EqualFold(text, "infinite") || strings.EqualFold(text, "unlimited") {
		return standin.NoLimit, true
	}
	return (span + protocol.Minute - 1) / protocol.Minute * protocol.Minute, ok
}

var memoryForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+)(?:([kmgt])b?)?$`) })

// Memory reads mebibytes, or with K, M, G or T those units. It returns bytes, rounded up
// to a mebibyte.
func Memory(text string) (bytes int64, ok bool) {
	m := memoryForm().FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return 0, false
	}
	unit := map[string]int64{"k": 1 << 10, "": MiB, "m": MiB, "g": 1 << 30, "t": 1 << 40}[m[2]]
	n, err := strconv.ParseInt(m[1], 10, 64)
	if err != nil || n > 1<<60/unit {
		return 0, false
	}
	return (n*unit + MiB - 1) / MiB * MiB, true
}

// NodeRange reads N or MIN-MAX, and does not compare the two. As in Slurm, a MIN that is
// left out is 1, and a MAX that is left out is -1.
func NodeRange(text string) (least, most int, ok bool) {
	first, second, isRange := strings.Cut(text, "-")
	least, ok = scaledNumber(first)
	if !isRange {
		return least, least, ok
	}
	if first == "" {
		least, ok = 1, true
	}
	if second == "" {
		return least, -1, ok
	}
	most, mostOK := scaledNumber(second)
	return least, most, ok && mostOK
}

// GPUs reads N, TYPE or TYPE:N.
func GPUs(text string) (n int, kind string, ok bool) {
	kind, count, hasBoth := strings.Cut(text, ":")
	if hasBoth {
		n, ok = scaledNumber(count)
		return n, kind, ok
	}
	if n, ok := scaledNumber(text); ok {
		return n, "", true
	}
	return 1, kind, kind != ""
}

// Gres reads a list of generic resources, of which it knows only gpu, gpu:GPUS and none.
// The last one counts.
func Gres(text string) (gpus int, kind string, ok bool) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/")
		rest, hasCount := strings.CutPrefix(item, "gpu:")
		switch {
		case hasCount:
			gpus, kind, ok = GPUs(rest)
		case item == "gpu":
			gpus, kind, ok = 1, "", true
		default:
			gpus, kind, ok = 0, "", strings.EqualFold(item, "none")
		}
		if !ok {
			break
		}
	}
	return gpus, kind, ok
}

var featuresForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.:=+-]+(\|[\w.:=+-]+)*$`) })

// Features reads a constraint that is a choice, such as a|b, or a conjunction of features
// and choices, such as a&(b|c). It returns the terms that must all hold.
func Features(text string) (terms []string, ok bool) {
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '&' || r == ',' })
	for _, term := range parts {
		inner := strings.TrimSuffix(strings.TrimPrefix(term, "("), ")")
		bracketed := len(inner) == len(term)-2
		if !bracketed {
			inner = term
		}
		if !featuresForm().MatchString(inner) || len(parts) > 1 && !bracketed && strings.Contains(inner, "|") {
			return nil, false
		}
		terms = append(terms, inner)
	}
	return terms, true
}
