package view

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
)

// items returns those of all the lists that an option was given.
func items(options command.Given, name string) (all []string) {
	for _, o := range options {
		if o.Name == name {
			all = append(all, splitList(o.Value)...)
		}
	}
	return all
}

// splitList returns the items of a list with commas, without the empty ones.
func splitList(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// hasFold reports whether a list has a word, in whichever case.
func hasFold(list []string, word string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, word) })
}

// admits reports whether a filter is empty or has the word.
func admits(filter []string, word string) bool { return len(filter) == 0 || hasFold(filter, word) }

// admitsAny is admits for a list with commas, such as a pending job's partitions.
func admitsAny(filter []string, list string) bool {
	return len(filter) == 0 || slices.ContainsFunc(splitList(list), func(word string) bool { return slices.Contains(filter, word) })
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
