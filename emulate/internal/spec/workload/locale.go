package workload

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// A locale reads the numbers and dates of one file. Most say on their own how
// they are meant. For those that do not, such as 1,234 and 01/02/2024, it goes by
// the user's word, then by the rest of the file, and else refuses to guess.
type locale struct {
	decimal Decimal
	dates   DateOrder
	// semicolons is set for a table with that delimiter, which is the habit of
	// countries that write 1.234 for a thousand and more.
	semicolons bool
	// survey, if set, shows every cell of the file that we use to a function.
	survey func(func(cell string))

	// What the survey found.
	points, commas, daysFirst, monthsFirst bool
}

// lazy compiles a pattern when it is first used: most processes read no file.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	pointNumber = lazy(`^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[, ']\d{3})+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$`)
	commaNumber = lazy(`^[-+]?(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?$`)
)

// readings returns a number as Go writes it, if its decimal mark is a point and
// if it is a comma. One that is not possible is empty.
func readings(text string) (point, comma string) {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r == '’':
			return '\''
		case r == '−':
			return '-'
		}
		return r
	}, text)
	without := func(mark string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.ReplaceAll(text, mark, ""), " ", ""), "'", "")
	}
	if pointNumber().MatchString(text) {
		point = without(",")
	}
	if commaNumber().MatchString(text) {
		comma = strings.Replace(without("."), ",", ".", 1)
	}
	return point, comma
}

func isNumber(text string) bool {
	// These two settle nearly every cell, and much sooner than the patterns.
	digits := isDigits(text)
	if digits || strings.Contains(text, ":") {
		return digits
	}
	point, comma := readings(text)
	return point != "" || comma != ""
}

func (l *locale) number(text string) (float64, error) {
	plain, err := l.plain(text)
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return 0, fmt.Errorf("%.40q is too large", text)
	}
	return value, nil
}

// plain returns a number as Go writes it.
func (l *locale) plain(text string) (string, error) {
	if isDigits(text) {
		return text, nil
	}
	point, comma := readings(text)
	switch {
	case point == "" && comma == "":
		return "", fmt.Errorf("%.40q is not a number", text)
	case comma == "" || comma == point || point != "" && l.decimal == DecimalPoint:
		return point, nil
	case point == "" || l.decimal == DecimalComma:
		return comma, nil
	}
	l.look()
	switch {
	case l.commas && !l.points:
		return comma, nil
	case !l.commas && (l.points || !l.semicolons && point == text):
		return point, nil
	}
	return "", fmt.Errorf("%q may be %s or %s, and the file does not settle which; give the workload decimal: point or comma (--set workloads.0.decimal=comma)",
		text, point, comma)
}

// look surveys the file, once, for values that can be read in only one way.
func (l *locale) look() {
	if l.survey == nil {
		return
	}
	l.survey(func(cell string) {
		point, comma := readings(cell)
		l.points, l.commas = l.points || point != "" && comma == "", l.commas || comma != "" && point == ""
		m := numericDate().FindStringSubmatch(cell)
		if m != nil {
			l.daysFirst, l.monthsFirst = l.daysFirst || atoi(m[1]) > 12, l.monthsFirst || atoi(m[3]) > 12
		}
	})
	l.survey = nil
}

// atoi is for the few digits that a pattern has matched.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
