package platform

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

const maxName = 100

// reserved are the words that a job's `to` keeps for itself.
var reserved = []string{"meta", "koala", "local"}

func startsName(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// inName takes marks too: Devanagari and Thai write their vowels so.
func inName(r rune) bool {
	return startsName(r) || unicode.IsMark(r) || r == '.' || r == '-' || r == '_'
}

// CheckName returns bad input at n unless name can be part of an actor's address.
func CheckName(n *yamldoc.Node, what, name string) error {
	if name == "" {
		return n.Errorf("the %s needs a name", what)
	}
	if tidyName(name) != name || utf8.RuneCountInString(name) > maxName {
		return n.Errorf("%.120q cannot name the %s; use up to %d letters, digits, dots, dashes and underscores", name, what, maxName)
	}
	return nil
}

// words returns the parts of a text that a name can have.
func words(text string) []string {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return !startsName(r) })
	return strings.FieldsFunc(text, func(r rune) bool { return !inName(r) })
}

func tidyName(text string) string { return strings.Join(words(text), "-") }

// Squeeze returns a text without the characters that a name cannot have.
func Squeeze(text string) string { return strings.Join(words(text), "") }

// Namer turns the names in other programs' files into valid names, each its own.
// It holds how often each has been wanted.
type Namer map[string]int

// NewNamer returns a Namer that avoids the names which no site may have.
func NewNamer() Namer {
	n := Namer{}
	for _, name := range reserved {
		n[name] = 1
	}
	return n
}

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
