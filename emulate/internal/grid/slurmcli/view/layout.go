package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A field is something that squeue or sinfo can print of a row of type R.
type field[R any] struct {
	// letter selects it in -o, and any of names, which spaces separate, in -O.
	letter byte
	names  string
	title  string
	value  func(R) string
	// Either of rank and compare orders rows where the order of their values' text would be wrong.
	rank    func(R) int64
	compare func(a, b R) int
	is      trait
}

func (f *field[R]) order(a, b R) int {
	switch {
	case f.rank != nil:
		return cmp.Compare(f.rank(a), f.rank(b))
	case f.compare != nil:
		return f.compare(a, b)
	}
	return cmp.Compare(f.value(a), f.value(b))
}

// A trait is something unusual about a field.
type trait uint8

const (
	// whole is for a value that is not cut to its width if it is flush right, and wholeTitle
	// for such a title.
	whole trait = 1 << iota
	wholeTitle
	// detailed is for a field of a job that reads its Detail.
	detailed
	// summed is for a field of sinfo in which the nodes of one line may differ, and ranged
	// for one in which they may unless --exact is given.
	summed
	ranged
)

// fixed is the value of a field that is the same in every row.
func fixed[R any](text string) func(R) string { return func(R) string { return text } }

// fields is the table of a command's fields.
type fields[R any] []field[R]

func (t fields[R]) byLetter(letter byte) *field[R] {
	for i := range t {
		if t[i].letter == letter && letter != 0 {
			return &t[i]
		}
	}
	return nil
}

func (t fields[R]) byName(name string) *field[R] {
	for i := range t {
		if hasFold(strings.Fields(t[i].names), name) {
			return &t[i]
		}
	}
	return nil
}

// A layout is a format that has been read.
type layout[R any] []cell[R]

// A cell is a field in its place, and the text that follows. It may be text alone.
type cell[R any] struct {
	*field[R]
	// width is zero for as much as the value takes.
	width  int
	right  bool
	suffix string
}

// letterLayout reads a format of -o, such as "%.18i %j". Like Slurm it keeps a letter that
// it does not know as text, and returns those.
func (t fields[R]) letterLayout(format string) (l layout[R], unknown []string) {
	prefix, rest, _ := strings.Cut(format, "%")
	l = layout[R]{{suffix: prefix}}
	for token := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '%' }) {
		c := sized[R](token)
		letter := c.suffix[:min(1, len(c.suffix))]
		if letter != "" {
			c.field, c.suffix = t.byLetter(letter[0]), c.suffix[1:]
		}
		if c.field == nil {
			c, unknown = cell[R]{suffix: "%" + token}, append(unknown, letter)
		}
		l = append(l, c)
	}
	return l, unknown
}

// nameLayout reads a format of -O, such as "jobid:.8 ,name". It leaves out the names that it
// does not know, and returns them.
func (t fields[R]) nameLayout(format string) (l layout[R], unknown []string) {
	for item := range strings.FieldsFuncSeq(format, func(r rune) bool { return r == ',' }) {
		name, size, hasSize := strings.Cut(item, ":")
		c := cell[R]{width: 20}
		if hasSize {
			c = sized[R](size)
		}
		c.field = t.byName(name)
		if c.field == nil {
			unknown = append(unknown, name)
			continue
		}
		l = append(l, c)
	}
	return l, unknown
}

// widestColumn bounds a width, so that a slip cannot fill the memory with spaces.
const widestColumn = 1 << 16

// sized reads the dot and the width that text may begin with. The rest is the suffix.
func sized[R any](text string) (c cell[R]) {
	text, c.right = strings.CutPrefix(text, ".")
	c.suffix = strings.TrimLeft(text, "0123456789")
	width, _ := strconv.Atoi(text[:len(text)-len(c.suffix)]) // without digits it is zero
	c.width = min(width, widestColumn)
	return c
}

// everyLetter returns the format that %all stands for: the small letters and then the
// capitals, each followed by its separator.
func (t fields[R]) everyLetter(afterSmall, afterCapital string) string {
	var format strings.Builder
	for _, letter := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		if t.byLetter(letter) != nil {
			format.WriteString("%" + string(letter) + pick(letter >= 'a', afterSmall, afterCapital))
		}
	}
	return strings.TrimSuffix(format.String(), "|")
}

// has reports whether any of the layout's fields has the trait.
func (l layout[R]) has(t trait) bool {
	return slices.ContainsFunc(l, func(c cell[R]) bool { return c.field != nil && c.is&t != 0 })
}

// print prints the rows, and above them the titles if they are wanted.
func (l layout[R]) print(s *session, rows []R, titles bool) {
	var line []byte
	if titles {
		for _, c := range l {
			if c.field != nil {
				line = c.fit(line, c.title, wholeTitle)
			}
			line = append(line, c.suffix...)
		}
		s.line(string(line))
	}
	for _, row := range rows {
		line = line[:0]
		for _, c := range l {
			if c.field != nil {
				line = c.fit(line, c.value(row), whole)
			}
			line = append(line, c.suffix...)
		}
		line = append(line, '\n')
		_, _ = s.out.Write(line) // see session.line
	}
}

// fit appends text at the cell's width. A field with the trait may run over.
func (c cell[R]) fit(line []byte, text string, runsOver trait) []byte {
	if c.width > 0 && len(text) > c.width && (!c.right || c.is&runsOver == 0) {
		text = text[:c.width]
	}
	return appendPadded(line, text, c.width, c.right)
}

// appendPadded counts bytes and not characters, as Slurm does.
func appendPadded(line []byte, text string, width int, right bool) []byte {
	if !right {
		line = append(line, text...)
	}
	for range width - len(text) {
		line = append(line, ' ')
	}
	if right {
		line = append(line, text...)
	}
	return line
}

// An ordering is a value of --sort that has been read.
type ordering[R any] []sortKey[R]

type sortKey[R any] struct {
	*field[R]
	descending bool
}

// ordering reads a list of letters such as "P,t,-p". It returns the first that it does not know.
func (t fields[R]) ordering(list string) (o ordering[R], unknown string) {
	descending := false
	for _, letter := range []byte(list) {
		f := t.byLetter(letter)
		switch {
		case f != nil:
			o = append(o, sortKey[R]{f, descending})
		case letter != ',' && letter != '+' && letter != '-':
			return nil, string(letter)
		}
		descending = letter == '-'
	}
	return o, ""
}

// has reports whether any of the ordering's fields has the trait.
func (o ordering[R]) has(t trait) bool {
	return slices.ContainsFunc(o, func(k sortKey[R]) bool { return k.is&t != 0 })
}

// sort leaves rows that are level in their order.
func (o ordering[R]) sort(rows []R) {
	slices.SortStableFunc(rows, func(a, b R) int {
		for _, key := range o {
			order := key.order(a, b)
			if order != 0 && key.descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	})
}
