package load

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// maxFailuresFile is the size in bytes of the largest table of failures.
const maxFailuresFile = 8 << 20

// failureColumns are named after the keys of a failure among the events.
var failureColumns = []string{"at", "site", "nodes", "for"}

// writeOutFailures replaces each file among the failures by events, so that a trace
// needs no file. The events keep the file's lines, by which their faults are named.
func (r *Request) writeOutFailures(root *yamldoc.Node) (*yamldoc.Node, error) {
	failures, events := root.Get("failures"), root.Get("events")
	if failures == nil || failures.Kind != yamldoc.List || events != nil && events.Kind != yamldoc.List {
		return root, nil // decoding names any fault
	}
	var drawn, read []*yamldoc.Node
	for _, entry := range failures.Items {
		file := entry.Get("file")
		if file == nil || len(entry.Keys) > 1 || file.Kind != yamldoc.Scalar {
			drawn = append(drawn, entry)
			continue
		}
		rows, err := readFailures(textfile.In(r.dirOf(file), file.Text))
		if err != nil {
			return nil, err
		}
		read = append(read, rows...)
	}
	if read == nil {
		return root, nil
	}
	if events != nil {
		read = slices.Concat(events.Items, read)
	}
	list := func(items []*yamldoc.Node) *yamldoc.Node {
		return &yamldoc.Node{Kind: yamldoc.List, Items: items, File: failures.File, Line: failures.Line}
	}
	return withKey(withKey(root, "failures", list(drawn)), "events", list(read)), nil
}

// readFailures returns an event for each row of a CSV file. There is at least one.
func readFailures(path string) (events []*yamldoc.Node, err error) {
	text, err := textfile.ReadAll(path, maxFailuresFile)
	if err != nil {
		return nil, err
	}
	name, table := textfile.Name(path), csv.NewReader(bytes.NewReader(text))
	table.Comment, table.TrimLeadingSpace, table.FieldsPerRecord = '#', true, -1
	var header []string
	for {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, badinput.Errorf(name, fault.StartLine, "%v", fault.Err)
		}
		if err != nil {
			return nil, err
		}
		line, _ := table.FieldPos(0)
		row := yamldoc.Node{Kind: yamldoc.Mapping, File: name, Line: line}
		switch {
		case strings.TrimSpace(strings.Join(cells, "")) == "":
		case header == nil:
			header, err = failureHeader(&row, cells)
			if err != nil {
				return nil, err
			}
		case len(cells) != len(header):
			return nil, row.Errorf("the header has %d cells, and this row %d", len(header), len(cells))
		default:
			events = append(events, failureEvent(row, header, cells))
		}
	}
	if events == nil {
		return nil, badinput.Errorf(name, 0, "it has no failures; write the header at,site,nodes,for and a row such as 90m,a,2-3,4h")
	}
	return events, nil
}

func failureHeader(row *yamldoc.Node, cells []string) (header []string, err error) {
	for _, cell := range cells {
		column := strings.ToLower(strings.TrimSpace(cell))
		if !slices.Contains(failureColumns, column) {
			return nil, row.Errorf("unknown column %.40q; the header has at and site, and may have nodes and for, with commas between them", cell)
		}
		if slices.Contains(header, column) {
			return nil, row.Errorf("there are two columns %q", column)
		}
		header = append(header, column)
	}
	if !slices.Contains(header, "at") || !slices.Contains(header, "site") {
		return nil, row.Errorf("the header needs the columns at and site")
	}
	return header, nil
}

// failureEvent fills an empty mapping with a row's cells. An empty cell gives no key.
func failureEvent(event yamldoc.Node, header, cells []string) *yamldoc.Node {
	fail := event
	scalar := func(text string) *yamldoc.Node {
		return &yamldoc.Node{Kind: yamldoc.Scalar, Text: text, File: event.File, Line: event.Line}
	}
	add := func(mapping *yamldoc.Node, key string, value *yamldoc.Node) {
		mapping.Keys, mapping.Items = append(mapping.Keys, scalar(key)), append(mapping.Items, value)
	}
	for i, column := range header {
		cell := strings.TrimSpace(cells[i])
		switch {
		case cell == "":
		case column == "site" || column == "nodes":
			add(&fail, column, scalar(cell))
		default:
			add(&event, column, scalar(cell))
		}
	}
	add(&event, "fail", &fail)
	return &event
}
