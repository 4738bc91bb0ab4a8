package platform

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gridstage/gridstage/emulate/internal/document"
)

const maxName = 100

func startsName(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
func inName(r rune) bool     { return startsName(r) || r == '.' || r == '-' || r == '_' }

// CheckName returns bad input at n unless name can be part of an actor's address.
func CheckName(n *document.Node, what, name string) error {
	if name == "" {
		return n.Errorf("the %s needs a name", what)
	}
	if tidyName(name) != name || utf8.RuneCountInString(name) > maxName {
		return n.Errorf("%.120q cannot name the %s; use up to %d letters, digits, dots, dashes and underscores", name, what, maxName)
	}
	return nil
}

func tidyName(name string) string {
	name = strings.TrimLeftFunc(name, func(r rune) bool { return !startsName(r) })
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !inName(r) }), "-")
}

// Namer turns the names in other programs' files into valid names, each its own.
// It holds how often each has been wanted.
type Namer map[string]int

// NewNamer returns a Namer that avoids the words which a job's `to` keeps for itself.
func NewNamer() Namer { return Namer{"meta": 1, "koala": 1, "local": 1} }

// Name returns a name that is near to the one wanted, and has not been given.
func (n Namer) Name(wanted string) string {
	const roomForNumber = 10
	letters := []rune(cmp.Or(tidyName(wanted), "site"))
	stem := string(letters[:min(len(letters), maxName-roomForNumber)])
	name := stem
	for n[name] > 0 {
		n[stem]++
		name = stem + "-" + strconv.Itoa(n[stem])
	}
	n[name] = 1
	return name
}
