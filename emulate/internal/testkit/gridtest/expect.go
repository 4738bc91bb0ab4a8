package gridtest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	expectLine = regexp.MustCompile(`(?m)^\s*# expect (\S+) (.*)$`)
	expectTerm = regexp.MustCompile(`^([a-z_]+)(?:@([\d.]+))?(>=|=)(\S*)$`)
)

// Expect checks the lines of a case's text that state its right result:
//
//	# expect B start=100 finish>=110 state=REJECTED sites=a:4,b:3 size@20=2
//
// Any other key is a column of jobs.csv.
func (o *Output) Expect(t TB, text string) {
	t.Helper()
	lines := expectLine.FindAllStringSubmatch(text, -1)
	if lines == nil {
		t.Fatalf("the case expects nothing")
	}
	var faults []string
	for _, line := range lines {
		job := o.Job(t, line[1])
		for term := range strings.FieldsSeq(line[2]) {
			m := expectTerm.FindStringSubmatch(term)
			if m == nil {
				t.Fatalf("cannot check %q", term)
				return
			}
			got, want := o.observe(job, m[1], m[2]), m[4]
			if got != want && (m[3] == "=" || seconds(want) < 0 || seconds(got) < seconds(want)) {
				faults = append(faults, fmt.Sprintf("job %s: want %s, got %q", line[1], term, got))
			}
		}
	}
	if faults != nil {
		t.Fatalf("%s", strings.Join(faults, "\n"))
	}
}

func (o *Output) observe(job Row, key, at string) string {
	spans := slices.DeleteFunc(slices.Clone(o.Allocations), func(span Row) bool { return span.ID() != job.ID() })
	switch key {
	case "start":
		return job["starting_time"]
	case "finish":
		return job["finish_time"]
	case "state":
		return job["final_state"]
	case "size":
		size := 0
		for _, n := range heldAt(spans, seconds(at)) {
			size += n
		}
		return strconv.Itoa(size)
	case "sites":
		held := heldAt(spans, job.Time("starting_time"))
		var sites []string
		for _, site := range slices.Sorted(maps.Keys(held)) {
			sites = append(sites, fmt.Sprintf("%s:%d", site, held[site]))
		}
		return strings.Join(sites, ",")
	}
	if cell, ok := job[key]; ok {
		return cell
	}
	return "no such column"
}
