package workload

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// The fields of the Standard Workload Format that we use, counted from 1 as its
// definition does.
const (
	swfID            = 1
	swfSubmit        = 2
	swfWait          = 3
	swfRuntime       = 4
	swfAllocated     = 5
	swfRequested     = 8
	swfRequestedTime = 9
	swfStatus        = 11
	swfPartition     = 16
	swfFields        = 18
)

func readSWF(text *lines, p *pass) error {
	if p.Unit == UnitNode {
		return p.errorf(0, "an SWF log counts processors, so its unit cannot be node")
	}
	header := swfHeader{partitions: map[string]string{}, named: map[string]bool{}}
	row := swfRow{locale: locale{decimal: p.Decimal}}
	var entry Entry
	for text.next() {
		content := bytes.TrimSpace(text.text)
		switch {
		case len(content) == 0:
			continue
		case content[0] == ';' || content[0] == '#':
			header.read(string(content[1:]))
			p.facts.Nodes = cmp.Or(header.maxProcs, header.maxNodes)
			continue
		case row.expected == 0 && !isDigits(string(content[:1])) && !looksLikeSWF(string(content)):
			p.ignore(text.number, "text above the first job")
			continue
		}
		skip, err := row.parse(content, &entry)
		if err != nil {
			return p.errorf(text.number, "%v", err)
		}
		if skip != "" {
			p.skip(text.number, skip)
			continue
		}
		if entry.Line = text.number; p.Partitions {
			entry.partition = header.partition(string(row.field(swfPartition)))
		}
		if err := p.job(&entry); err != nil {
			return err
		}
	}
	return text.err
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

type swfHeader struct {
	maxProcs, maxNodes int
	// partitions holds their names by their numbers, and named those names.
	partitions map[string]string
	named      map[string]bool
}

func (h *swfHeader) read(comment string) {
	key, value, _ := strings.Cut(comment, ":")
	words := strings.Fields(strings.TrimRight(value, ",; \t"))
	if len(words) == 0 {
		return
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(words[0], ",", "")) // what is no number states no size
	switch strings.ToLower(strings.TrimSpace(key)) {
	case "maxprocs":
		h.maxProcs = max(n, 0)
	case "maxnodes":
		h.maxNodes = max(n, 0)
	case "partition":
		// More words than these are a description, not a name.
		if len(words) == 2 && !h.named[words[1]] {
			h.partitions[words[0]], h.named[words[1]] = words[1], true
		}
	}
}

func (h *swfHeader) partition(number string) string {
	if number == "" || number[0] == '-' {
		return ""
	}
	return cmp.Or(h.partitions[number], "partition-"+number)
}

// splitSWF appends the fields of a row. Blanks part them, or else the commas or
// semicolons that a spreadsheet has put in their place.
func splitSWF(fields [][]byte, row []byte) [][]byte {
	start := 0
	for i := 0; i <= len(row); i++ {
		if i < len(row) && row[i] > ' ' {
			continue
		}
		if i > start {
			fields = append(fields, row[start:i])
		}
		start = i + 1
	}
	if len(fields) == 1 {
		for _, delimiter := range []string{";", ","} {
			if cells := bytes.Split(row, []byte(delimiter)); len(cells) == swfFields {
				return cells
			}
		}
	}
	return fields
}

type swfRow struct {
	locale locale
	fields [][]byte
	// expected is how many fields the first row has, up to the format's 18. Some
	// programs write fewer, but a row that falls short of the others has lost one.
	expected int
	previous string
	err      error
}

// parse fills e from a row, or returns the cause for which it gives no job.
func (r *swfRow) parse(content []byte, e *Entry) (skip string, err error) {
	r.fields, r.err = splitSWF(r.fields[:0], content), nil
	r.expected = cmp.Or(r.expected, min(len(r.fields), swfFields))
	if n := len(r.fields); n < swfRequestedTime || n < r.expected {
		return "", fmt.Errorf("a row of an SWF log has %d fields, and this has %d", swfFields, n)
	} else if n > r.expected && r.expected < swfFields {
		return "", fmt.Errorf("this row has %d fields, and the first has only %d; a row of an SWF log has %d", n, r.expected, swfFields)
	}
	longest := units.MaxDuration.Seconds()
	submit, wait := r.number(swfSubmit, "submit time", longest), r.number(swfWait, "wait time", longest)
	runtime, walltime := r.number(swfRuntime, "run time", longest), r.number(swfRequestedTime, "requested time", longest)
	width := r.number(swfRequested, "requested processors", units.MaxNodes)
	if width <= 0 {
		width = r.number(swfAllocated, "allocated processors", units.MaxNodes)
	}
	if walltime <= 0 {
		walltime = runtime
	}
	id, status := string(r.field(swfID)), string(r.field(swfStatus))
	continues := id == r.previous && (status == "2" || status == "3" || status == "4")
	switch r.previous = id; {
	case r.err != nil:
		return "", r.err
	case continues:
		return "a part of a job that was interrupted, which its first row sums up", nil
	case runtime <= 0:
		return noRuntime, nil
	case width <= 0:
		return noWidth, nil
	case submit < 0:
		return "negative submit time", nil
	}
	*e = Entry{Name: id, wait: protocol.Seconds(max(wait, 0)), Job: protocol.Job{
		Submit: protocol.Time(protocol.Seconds(submit)),
		Nodes:  int(math.Ceil(width)),
		Work:   protocol.Work{Runtime: protocol.Seconds(runtime), Walltime: protocol.Seconds(walltime)},
	}}
	return "", nil
}

func (r *swfRow) field(i int) []byte {
	if i > len(r.fields) {
		return nil
	}
	return r.fields[i-1]
}

func (r *swfRow) number(field int, name string, most float64) float64 {
	text := r.field(field)
	// Nearly all are whole numbers, which this reads several times faster.
	if whole, err := strconv.Atoi(string(text)); err == nil && float64(whole) <= most {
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
