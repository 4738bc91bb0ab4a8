package workload

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// Moment is a time on the clock of a log, such as 7d, or a date such as 2024-03-01.
type Moment struct {
	at     protocol.Time
	isDate bool
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(text []byte) error {
	at, isDate, err := new(locale).date(string(text))
	if isDate && err == nil {
		*m = Moment{at, true}
		return nil
	}
	since, err := units.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%.40q is neither a time in the log, such as 7d, nor a date, such as 2024-03-01 or 2024-03-01T08:00", text)
	}
	*m = Moment{at: protocol.Time(since)}
	return nil
}

// on returns the moment on a log's clock, or the given time for nil.
func (m *Moment) on(l *Log, otherwise protocol.Time) (protocol.Time, error) {
	switch {
	case m == nil:
		return otherwise, nil
	case !m.isDate:
		return m.at, nil
	case l.Origin == 0:
		return 0, errors.New("the log has no calendar, so give from and until as times in it, such as 7d")
	}
	return max(m.at-protocol.Time(l.Origin)*protocol.Time(protocol.Second), 0), nil
}

// describe returns a time on the log's clock, with its date if it has one.
func (l *Log) describe(at protocol.Time) string {
	text := units.Human(protocol.Duration(at))
	if l.Origin != 0 {
		text += time.Unix(l.Origin+int64(at.Seconds()), 0).UTC().Format(" (2006-01-02T15:04)")
	}
	return text
}

// A window passes on the jobs that were submitted in a span, with its beginning as time
// zero. Before them come the jobs that were then running, and those that were queued.
type window struct {
	from, until protocol.Time
	found       *findings
	next        sink

	running, queued []Entry
}

func (w *window) take(e *Entry) error {
	if e.Job.Submit < w.from {
		w.carry(e)
		return nil
	}
	if err := w.open(); err != nil {
		return err
	}
	if e.Job.Submit >= w.until {
		return errEnough
	}
	e.Job.Submit -= w.from
	return w.next(e)
}

// carry counts the usage of a job that came before the window, and keeps the job if
// it had not yet ended.
func (w *window) carry(e *Entry) {
	job := &e.Job
	age := w.from.Sub(job.Submit)
	job.Submit, job.WarmUp = 0, true
	if e.withdrawn > age || e.withdrawn == 0 && e.wait > age {
		w.queued = append(w.queued, queuedFor(*e, age))
		w.found.queued++
		return
	}
	if e.withdrawn > 0 {
		return
	}
	ran, runtime := age-e.wait, job.Runtime
	if job.Walltime > 0 {
		runtime = min(runtime, job.Walltime)
	}
	w.found.usage.add(e, max(ran-runtime, 0), ran)
	if runtime <= ran {
		return
	}
	w.found.running++
	w.found.guessed += oneIf(!e.started)
	job.Runtime -= ran
	job.Walltime = max(job.Walltime-ran, 0)
	e.history = history{running: true}
	if e.hold != nil {
		e.hold = &hold{array: e.hold.array, throttle: e.hold.throttle}
	}
	w.running = append(w.running, *e)
}

// queuedFor returns a job as it was when it had waited for some time.
func queuedFor(e Entry, age protocol.Duration) Entry {
	e.age = max(age-e.held, 0)
	e.wait, e.held, e.withdrawn = max(e.wait-age, 0), max(e.held-age, 0), max(e.withdrawn-age, 0)
	if e.hold != nil {
		rest := *e.hold
		rest.begin = max(rest.begin-age, 0)
		e.hold = &rest
	}
	return e
}

// open passes on the jobs that were carried, unless it has done so.
func (w *window) open() error {
	carried := slices.Concat(w.running, w.queued)
	w.running, w.queued = nil, nil
	for i := range carried {
		if err := w.next(&carried[i]); err != nil {
			return err
		}
	}
	return nil
}
