package slurmimport

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// names replaces each name by its kind and a number, such as user-0007. The numbers count
// in the order in which names are met, so they say nothing about a name's letters, and
// nodes keep their order. A nil *names replaces nothing.
type names struct{ numbers map[string]map[string]int }

func newNames(anonymize bool) *names {
	if !anonymize {
		return nil
	}
	return &names{numbers: map[string]map[string]int{}}
}

// builtIn holds the names to which Slurm itself gives a meaning. They stay.
var builtIn = map[string][]string{"account": {"root", "ALL"}, "qos": {"normal", "ALL"}}

// of returns what stands for a name.
func (n *names) of(kind, name string) string {
	if n == nil || isUnset(name) || slices.Contains(builtIn[kind], name) {
		return name
	}
	if kind == "account" || kind == "qos" {
		name = strings.ToLower(name)
	}
	if n.numbers[kind] == nil {
		n.numbers[kind] = map[string]int{}
	}
	numbers := n.numbers[kind]
	if numbers[name] == 0 {
		numbers[name] = len(numbers) + 1
	}
	return fmt.Sprintf("%s-%04d", kind, numbers[name])
}

// listedName matches a name in a list such as "+a,-b", or in a constraint such as
// "[a*2&b]|c". It also matches the counts there, to leave them alone.
var listedName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\*\d+|[^-+,&|*()\[\]][^,&|*()\[\]]*`) })

// within replaces all the names in a list or a constraint.
func (n *names) within(kind, text string) string {
	if n == nil || isUnset(text) {
		return text
	}
	return listedName().ReplaceAllStringFunc(text, func(name string) string {
		if name[0] == '*' {
			return name
		}
		return n.of(kind, name)
	})
}
