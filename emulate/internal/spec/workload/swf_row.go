package workload

import (
	"bytes"
	"cmp"
	"fmt"
	"math"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// The fields of the Standard Workload Format that we use, counted from 1 as its
// definition does.
const (
	swfID              = 1
	swfSubmit          = 2
	swfWait            = 3
	swfRuntime         = 4
	swfAllocated       = 5
	swfRequested       = 8
	swfRequestedTime   = 9
	swfRequestedMemory = 10
	swfStatus          = 11
	swfUser            = 12
	swfGroup           = 13
	swfQueue           = 15
	swfPartition       = 16
	swfPreceding       = 17
	swfThinkTime       = 18
	swfFields          = 18
)

// The Grid Workloads Format shares the first 16 fields.
const (
	gwfOriginSite = 17
	gwfFields     = 29
)

// splitSWF appends the fields of a row. Blanks part them, or else the commas or
// semicolons that a spreadsheet has put in their place.
func splitSWF(fields [][]byte, row []byte) [][]byte {
	for i := 0; i < len(row); i++ {
		if row[i] <= ' ' {
			continue
		}
		start := i
		for i < len(row) && row[i] > ' ' {
			i++
		}
		fields = append(fields, row[start:i])
	}
	if len(fields) == 1 {
		for _, delimiter := range []string{";", ","} {
			cells := bytes.Split(row, []byte(delimiter))
			if len(cells) == swfFields {
				return cells
			}
		}
	}
	return fields
}

// looksLikeSWF reports whether a line has the shape of a row.
func looksLikeSWF(line string) bool {
	row := swfRow{fields: splitSWF(nil, []byte(line))}
	for _, field := range []int{swfSubmit, swfWait, swfRuntime, swfAllocated, swfRequested, swfRequestedTime} {
		if !isNumber(string(row.field(field))) {
			return false
		}
	}
	return line[0] != ';' && line[0] != '#'
}

// An swfRow is the current row of a log.
type swfRow struct {
	locale locale
	fields [][]byte
	// expected is how many fields the first row has, up to the format's 18. Some
	// programs write fewer, but a row that falls short of the others has lost one.
	expected int
	// err is the first fault in a number.
	err error
}

func (r *swfRow) split(content []byte) error {
	r.fields, r.err = splitSWF(r.fields[:0], content), nil
	n := len(r.fields)
	r.expected = cmp.Or(r.expected, min(n, swfFields))
	switch {
	case n < swfRequestedTime || n < r.expected:
		return fmt.Errorf("a row of an SWF log has %d fields, and this has %d", swfFields, n)
	case n > r.expected && r.expected < swfFields:
		return fmt.Errorf("this row has %d fields, and the first has only %d; a row of an SWF log has %d", n, r.expected, swfFields)
	}
	return nil
}

// duration returns a field of seconds, or -1 if it is negative.
func (r *swfRow) duration(field int, name string) protocol.Duration {
	whole, plain := plainNumber(r.field(field))
	if plain {
		return max(protocol.Duration(whole)*protocol.Second, -1)
	}
	seconds := r.number(field, name, units.MaxDuration.Seconds())
	if seconds < 0 {
		return -1
	}
	return protocol.Seconds(seconds)
}

func (r *swfRow) width() int {
	width := r.number(swfRequested, "requested processors", units.MaxNodes)
	if width <= 0 {
		width = r.number(swfAllocated, "allocated processors", units.MaxNodes)
	}
	return int(math.Ceil(max(width, 0)))
}

// known returns a field, or nil if it is negative, as the format writes what is unknown.
func (r *swfRow) known(i int) []byte {
	text := r.field(i)
	if len(text) == 0 || text[0] == '-' {
		return nil
	}
	return text
}

func (r *swfRow) field(i int) []byte {
	if i > len(r.fields) {
		return nil
	}
	return r.fields[i-1]
}

func (r *swfRow) number(field int, name string, most float64) float64 {
	text := r.field(field)
	whole, plain := plainNumber(text)
	if plain && float64(whole) <= most {
		return float64(whole)
	}
	value, err := r.locale.number(string(text))
	if err == nil && value > most {
		err = fmt.Errorf("%.40q is more than %.0f", text, most)
	}
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("field %d (%s): %w", field, name, err)
	}
	return value
}

// plainNumber reads -1 and up to ten digits, which nearly all fields are, several
// times faster than a locale does.
func plainNumber(text []byte) (n int64, plain bool) {
	if string(text) == "-1" {
		return -1, true
	}
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + int64(c-'0')
	}
	return n, len(text) > 0 && len(text) <= 10
}
