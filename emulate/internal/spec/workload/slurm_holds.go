package workload

import (
	"cmp"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// holdOf returns what the current options say held a job back, or nil. Group is the id
// of the job's array, and task its number there.
func (s *slurmJobs) holdOf(r *slurmRecord, group, task string) *hold {
	o := &s.options
	throttle := 0
	if task != "" {
		throttle = cmp.Or(r.throttle, throttleOf(o.array), throttleOf(strings.TrimSuffix(r.id, "]")))
	}
	if throttle == 0 && o.dependency == "" && o.begin == "" {
		return nil
	}
	h := &hold{array: s.qualified(r, group), throttle: throttle}
	if o.begin != "" {
		var known bool
		h.begin, known = r.beginOf(o.begin)
		h.unmodelled = !known
	}
	if strings.Contains(o.dependency, "?") { // any one of the conditions will do
		h.unmodelled = true
	} else {
		for condition := range strings.FieldsFuncSeq(o.dependency, func(r rune) bool { return r == ',' }) {
			s.addCondition(h, r, condition, task)
		}
	}
	if h.unmodelled {
		s.approximate(r.line, "a --dependency or --begin of a kind that is not modelled, for which the recorded times stand in")
	}
	return h
}

// addCondition reads a condition such as afterok:7:8_3.
func (s *slurmJobs) addCondition(h *hold, r *slurmRecord, condition, task string) {
	kind, ids, _ := strings.Cut(condition, ":")
	if looksLikeJobID(kind) {
		kind, ids = "afterany", condition
	}
	for id := range strings.SplitSeq(ids, ":") {
		id = s.qualified(r, strings.TrimSuffix(id, "_*"))
		switch {
		case id == "":
			h.unmodelled = true
		case kind == "afterok":
			h.after = append(h.after, id)
		case kind == "aftercorr" && task != "":
			h.after = append(h.after, id+"_"+task)
		case kind == "afterany" || kind == "afternotok":
			// A job that ran after afternotok had the failure that it needed.
			h.afterAny = append(h.afterAny, id)
		default:
			h.unmodelled = true
		}
	}
}

// throttleOf returns the 3 of 0-7%3, or 0.
func throttleOf(tasks string) int {
	_, limit, _ := strings.Cut(tasks, "%")
	n, _ := parseCount(limit)
	return n
}

// beginOf returns how long after its submission a job may start, given a date or a
// time such as now+2hours.
func (r *slurmRecord) beginOf(text string) (delay protocol.Duration, known bool) {
	after, relative := strings.CutPrefix(strings.ToLower(text), "now")
	if relative {
		delay, err := units.ParseDuration(cmp.Or(strings.TrimPrefix(after, "+"), "0"))
		return delay, err == nil
	}
	at, isDate, err := new(locale).date(text)
	// The date is in its user's time zone, which need not be that of the dump. It
	// cannot have meant a time at which the job was already eligible or running.
	for _, recorded := range []protocol.Time{r.eligible, r.start} {
		if recorded >= 0 {
			at = min(at, recorded)
		}
	}
	return max(at.Sub(r.submit), 0), isDate && err == nil
}
