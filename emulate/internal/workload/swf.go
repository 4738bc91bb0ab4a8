package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/emulate/internal/units"
	"github.com/gridstage/gridstage/protocol"
)

// The fields of the Standard Workload Format that we use, counted from 1 as its
// definition does.
const (
	swfID            = 1
	swfSubmit        = 2
	swfRuntime       = 4
	swfAllocated     = 5
	swfRequested     = 8
	swfRequestedTime = 9
)

const maxLine = 1 << 20

func readSWF(text io.Reader, p *pass) error {
	p.facts.Format = "swf"
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLine)
	var (
		header swfHeader
		row    swfRow
		entry  Entry
		line   int
	)
	for lines.Scan() {
		line++
		content := bytes.TrimSpace(lines.Bytes())
		if line == 1 {
			content = bytes.TrimPrefix(content, []byte("\ufeff"))
		}
		if len(content) == 0 {
			continue
		}
		if content[0] == ';' {
			header.read(string(content[1:]))
			p.facts.Nodes = cmp.Or(header.maxProcs, header.maxNodes)
			continue
		}
		skip, err := row.parse(content, &entry)
		if err != nil {
			return badinput.Errorf(p.path, line, "%v", cmp.Or(lines.Err(), err))
		}
		if entry.Line = line; skip != "" {
			p.skip(line, skip)
		} else if !p.job(&entry) {
			return nil
		}
	}
	if err := lines.Err(); err != nil {
		return badinput.Errorf(p.path, line+1, "%v", err)
	}
	return nil
}

type swfHeader struct{ maxProcs, maxNodes int }

func (h *swfHeader) read(comment string) {
	key, value, _ := strings.Cut(comment, ":")
	words := strings.Fields(value)
	if len(words) == 0 {
		return
	}
	n, _ := strconv.Atoi(words[0])
	switch strings.ToLower(strings.TrimSpace(key)) {
	case "maxprocs":
		h.maxProcs = max(n, 0)
	case "maxnodes":
		h.maxNodes = max(n, 0)
	}
}

type swfRow struct {
	fields [][]byte
	err    error
}

// parse fills e from a row, or returns the cause for which it gives no job.
func (r *swfRow) parse(content []byte, e *Entry) (skip string, err error) {
	r.fields, r.err = r.fields[:0], nil
	for field := range bytes.FieldsSeq(content) {
		if r.fields = append(r.fields, field); len(r.fields) == swfRequestedTime {
			break
		}
	}
	if len(r.fields) < swfRequestedTime {
		return "", fmt.Errorf("a row of an SWF log has 18 fields, and this has %d", len(r.fields))
	}
	longest := units.MaxDuration.Seconds()
	submit, runtime := r.number(swfSubmit, "submit time", longest), r.number(swfRuntime, "run time", longest)
	walltime := r.number(swfRequestedTime, "requested time", longest)
	width := r.number(swfRequested, "requested processors", units.MaxNodes)
	if width <= 0 {
		width = r.number(swfAllocated, "allocated processors", units.MaxNodes)
	}
	if walltime <= 0 {
		walltime = runtime
	}
	switch {
	case r.err != nil:
		return "", r.err
	case runtime <= 0:
		return "no positive run time", nil
	case width <= 0:
		return "no width", nil
	case submit < 0:
		return "negative submit time", nil
	}
	*e = Entry{Name: string(r.fields[swfID-1]), Job: protocol.Job{
		Submit: protocol.Time(protocol.Seconds(submit)),
		Nodes:  int(math.Ceil(width)),
		Work:   protocol.Work{Runtime: protocol.Seconds(runtime), Walltime: protocol.Seconds(walltime)},
	}}
	return "", nil
}

func (r *swfRow) number(field int, name string, most float64) float64 {
	text := r.fields[field-1]
	value, err := strconv.ParseFloat(string(text), 64)
	if r.err == nil && (err != nil || !(value <= most)) {
		r.err = fmt.Errorf("field %d (%s) is %.40q; it must be a number up to %.0f, or -1 if unknown", field, name, text, most)
	}
	return value
}
