package rsl

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// A position counts lines and characters from 1.
type position struct {
	file         string
	line, column int
}

func (p position) String() string { return fmt.Sprintf("%s:%d:%d", p.file, p.line, p.column) }

func (p position) errorf(format string, args ...any) error {
	return badinput.Errorf(p.String(), 0, format, args...)
}

// The kinds of token beside the operators, which are their own text.
const (
	endOfText = "the end of the text"
	word      = "a word"
	quoted    = "a quoted string"
)

type token struct {
	position
	kind string
	text string
	// spaced says that a space or a comment comes before it.
	spaced bool
}

func (t token) literal() bool { return t.kind == word || t.kind == quoted }

func (t token) String() string {
	if t.kind == endOfText {
		return t.kind
	}
	return fmt.Sprintf("%.40q", t.text)
}

// special holds the characters that a word cannot have.
const special = `+&|()=<>!"'^#$`

type scanner struct {
	position
	rest string
}

// take consumes n bytes.
func (s *scanner) take(n int) string {
	text := s.rest[:n]
	for i, r := range text {
		s.column++
		if r == '\n' || r == '\r' && !strings.HasPrefix(s.rest[i+1:], "\n") {
			s.line, s.column = s.line+1, 1
		}
	}
	s.rest = s.rest[n:]
	return text
}

// scan returns the tokens of a text, of which the last is endOfText.
func scan(file, text string) (tokens []token, err error) {
	s := &scanner{position{file, 1, 1}, strings.TrimPrefix(text, "\ufeff")}
	for {
		t, err := s.next()
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, t)
		if t.kind == endOfText {
			return tokens, nil
		}
	}
}

func (s *scanner) next() (t token, err error) {
	t.spaced, err = s.skipSpace()
	if err != nil {
		return t, err
	}
	t.position = s.position
	first, _ := utf8.DecodeRuneInString(s.rest)
	switch {
	case s.rest == "":
		t.kind = endOfText
	case first == '"' || first == '\'' || first == '^':
		t.kind = quoted
		t.text, err = s.quoted()
	case strings.ContainsRune("!<>", first) && strings.HasPrefix(s.rest[1:], "="):
		t.text = s.take(2)
		t.kind = t.text
	case strings.ContainsRune(special, first):
		t.text = s.take(1)
		t.kind = t.text
	default:
		t.kind, t.text = word, s.takeUntil(func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(special, r) })
		if strings.ContainsAny(t.text, "“”‘’") {
			err = t.errorf("%s has a typographic quotation mark; use \" or '", t)
		}
	}
	if err == nil && (!utf8.ValidString(t.text) || strings.ContainsRune(t.text, 0)) {
		err = t.errorf("this is not text; save the file as UTF-8")
	}
	return t, err
}

func (s *scanner) takeUntil(ends func(rune) bool) string {
	if n := strings.IndexFunc(s.rest, ends); n >= 0 {
		return s.take(n)
	}
	return s.take(len(s.rest))
}

func (s *scanner) skipSpace() (skipped bool, err error) {
	for before := len(s.rest); ; {
		s.takeUntil(func(r rune) bool { return !unicode.IsSpace(r) })
		if !strings.HasPrefix(s.rest, "(*") {
			return len(s.rest) < before, nil
		}
		n := strings.Index(s.rest[2:], "*)")
		if n < 0 {
			return false, s.errorf("this comment is never closed; end it with *)")
		}
		s.take(n + 4)
	}
}

// quoted reads a string between two quotes, or after ^ between two of the character
// that follows. A doubled delimiter stands for itself.
func (s *scanner) quoted() (string, error) {
	start := s.position
	if s.rest[0] == '^' {
		s.take(1)
	}
	_, size := utf8.DecodeRuneInString(s.rest)
	delimiter := s.take(size)
	var text strings.Builder
	for {
		n := strings.Index(s.rest, delimiter)
		if n < 0 || size == 0 {
			return "", start.errorf("this string is never closed")
		}
		text.WriteString(s.take(n))
		s.take(size)
		if !strings.HasPrefix(s.rest, delimiter) {
			return text.String(), nil
		}
		text.WriteString(s.take(size))
	}
}
