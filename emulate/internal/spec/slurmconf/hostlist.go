package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxHosts bounds a list of hosts, and the nodes of a cluster.
const maxHosts = 1 << 20

var errTooManyHosts = fmt.Errorf("it names more than %d hosts", maxHosts)

// Hosts returns the names that a list such as "a[01-03,7]-ib[0-1],b" stands for.
func Hosts(list string) ([]string, error) {
	var hosts []string
	for list != "" {
		var pattern string
		pattern, list = cutPattern(list)
		names, err := expandPattern(pattern)
		if err != nil {
			return nil, err
		}
		if len(hosts)+len(names) > maxHosts {
			return nil, errTooManyHosts
		}
		hosts = append(hosts, names...)
	}
	return hosts, nil
}

// cutPattern cuts a list at its first separator outside brackets.
func cutPattern(list string) (pattern, rest string) {
	inside := false
	for i, r := range list {
		switch {
		case r == '[' || r == ']':
			inside = r == '['
		case (r == ',' || r == ' ') && !inside:
			return list[:i], list[i+1:]
		}
	}
	return list, ""
}

func expandPattern(pattern string) ([]string, error) {
	if pattern == "" {
		return nil, nil
	}
	names := []string{""}
	for pattern != "" {
		text, rest, opened := strings.Cut(pattern, "[")
		ranges, rest, closed := strings.Cut(rest, "]")
		if opened != closed || strings.Contains(text, "]") {
			return nil, errors.New("its brackets do not match")
		}
		numbers := []string{""}
		if opened {
			var err error
			numbers, err = expandRanges(ranges)
			if err != nil {
				return nil, err
			}
		}
		if len(names)*len(numbers) > maxHosts {
			return nil, errTooManyHosts
		}
		var longer []string
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+text+number)
			}
		}
		names, pattern = longer, rest
	}
	return names, nil
}

// expandRanges returns the numbers of a text such as "08-10,7". Those of a range
// have at least as many digits as its first.
func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for text := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 32)
		last, lastErr := strconv.ParseUint(to, 10, 32)
		switch {
		case firstErr != nil || lastErr != nil:
			return nil, fmt.Errorf("%.20q is neither a number nor a range of numbers", text)
		case last < first:
			return nil, fmt.Errorf("the range %s runs backwards", text)
		case len(numbers)+int(last-first) >= maxHosts:
			return nil, errTooManyHosts
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}

// HostList is the inverse of Hosts. It keeps the order of the names, and joins neighbours
// that differ only in the number at their end.
func HostList(names []string) string {
	const mostDigits = 9 // that Hosts is sure to read
	var patterns []string
	for len(names) > 0 {
		stem := strings.TrimRight(names[0], decimalDigits)
		var numbers []string
		for _, name := range names {
			if name == stem || len(name) > len(stem)+mostDigits || strings.TrimRight(name, decimalDigits) != stem {
				break
			}
			numbers = append(numbers, name[len(stem):])
		}
		if len(numbers) < 2 {
			patterns, names = append(patterns, names[0]), names[1:]
			continue
		}
		patterns, names = append(patterns, stem+"["+joinRanges(numbers)+"]"), names[len(numbers):]
	}
	return strings.Join(patterns, ",")
}

// joinRanges is the inverse of expandRanges.
func joinRanges(numbers []string) string {
	var ranges []string
	for len(numbers) > 0 {
		text := numbers[0]
		first, _ := strconv.Atoi(text) // it has only digits
		n := 1
		for n < len(numbers) && numbers[n] == fmt.Sprintf("%0*d", len(text), first+n) {
			n++
		}
		if n > 1 {
			text += "-" + numbers[n-1]
		}
		ranges, numbers = append(ranges, text), numbers[n:]
	}
	return strings.Join(ranges, ",")
}

// hosts reads a setting that is a list of hosts.
func (f *findings) hosts(s setting) []string {
	hosts, err := Hosts(s.text)
	if err != nil {
		f.fail(s, "%s=%.60s is no list of hosts: %v", s.key, s.text, err)
	}
	return hosts
}

const decimalDigits = "0123456789"

// CompareHosts orders names as Slurm numbers its nodes: by the alphabet, but with
// n9 before n10.
func CompareHosts(a, b string) int {
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, decimalDigits), strings.TrimLeft(b, decimalDigits)
		if restA == a || restB == b {
			restA, restB = a[1:], b[1:]
		}
		headA, headB := a[:len(a)-len(restA)], b[:len(b)-len(restB)]
		if headA != headB {
			return cmp.Or(cmp.Compare(len(headA), len(headB)), cmp.Compare(headA, headB))
		}
		a, b = restA, restB
	}
	return cmp.Compare(a, b)
}
