package workload

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// An swfLog is a log in the Standard Workload Format, during one pass.
type swfLog struct {
	*pass
	header swfHeader
	row    swfRow
	// grid is set for the Grid Workloads Format, in which the last fields mean other things.
	grid bool

	entry Entry
	// previous is the id of the last row that was a whole job.
	previous string
	// parts holds the interrupted jobs whose last part is still to come.
	parts map[string]*Entry
	// terms holds the terms by the text of their fields, which key is a buffer for.
	terms map[string]*protocol.Terms
	key   []byte
}

func readSWF(text *lines, p *pass) error { return (&swfLog{pass: p}).read(text) }
func readGWF(text *lines, p *pass) error { return (&swfLog{pass: p, grid: true}).read(text) }

func (l *swfLog) read(text *lines) error {
	if l.Unit == UnitNode {
		return l.errorf(0, "an SWF log counts processors, so its unit cannot be node")
	}
	l.row.locale.decimal = l.Decimal
	l.parts, l.terms = map[string]*Entry{}, map[string]*protocol.Terms{}
	for text.next() {
		content := bytes.TrimSpace(text.text)
		switch {
		case len(content) == 0:
		case content[0] == ';' || content[0] == '#':
			l.header.read(string(content[1:]))
			l.facts.Nodes, l.facts.Origin = cmp.Or(l.header.maxProcs, l.header.maxNodes), l.header.start
		case l.row.expected == 0 && !isDigits(string(content[:1])) && !looksLikeSWF(string(content)):
			l.ignore(text.number, "text above the first job")
		default:
			if err := l.readRow(content, text.number); err != nil {
				return err
			}
		}
	}
	if text.err != nil {
		return text.err
	}
	for _, e := range slices.SortedFunc(maps.Values(l.parts), func(a, b *Entry) int { return a.Line - b.Line }) {
		if err := l.add(e); err != nil {
			return err
		}
	}
	return nil
}

// readRow reads a job, or a part of one that was interrupted. Such a job either has
// a first row that sums it up, or has only its parts.
func (l *swfLog) readRow(content []byte, line int) error {
	const toBeContinued, lastPart, lastPartFailed = "2", "3", "4"
	if err := l.row.split(content); err != nil {
		return l.errorf(line, "%v", err)
	}
	e := l.parse(line)
	if l.row.err != nil {
		return l.errorf(line, "%v", l.row.err)
	}
	status := l.row.field(swfStatus)
	continues, ends := string(status) == toBeContinued, string(status) == lastPart || string(status) == lastPartFailed
	if !continues && !ends && len(l.parts) == 0 {
		l.previous = e.Name
		return l.add(e)
	}
	begun := l.parts[e.Name]
	switch {
	case (continues || ends) && e.Name == l.previous:
		l.skip(line, "a part of a job that was interrupted, which its first row sums up")
		return nil
	case continues && begun == nil:
		first := *e
		first.suspended = true
		l.parts[e.Name] = &first
		return nil
	case (continues || ends) && begun != nil:
		begun.Job.Runtime = min(begun.Job.Runtime+e.Job.Runtime, units.MaxDuration)
		if continues {
			return nil
		}
		l.approximate(begun.Line, "it was interrupted, and runs here for the sum of its parts")
		e = begun
	}
	delete(l.parts, e.Name)
	l.previous = e.Name
	return l.add(e)
}

// parse returns the current row as an entry, which is valid until the next.
func (l *swfLog) parse(line int) *Entry {
	row, e := &l.row, &l.entry
	*e = Entry{Name: string(row.field(swfID)), Line: line}
	e.Job.Submit = protocol.Time(row.duration(swfSubmit, "submit time"))
	wait := row.duration(swfWait, "wait time")
	e.wait, e.started = max(wait, 0), wait >= 0
	e.Job.Runtime = max(row.duration(swfRuntime, "run time"), 0)
	e.Job.Walltime = max(row.duration(swfRequestedTime, "requested time"), 0)
	e.width = row.width()
	e.Job.Nodes = e.width
	if !l.scanning() { // terms have no faults to find
		e.Job.Terms = l.termsOfRow()
	}

	if l.Shared {
		const kilobyte, mostKilobytes = 1 << 10, 1 << 40
		e.asTasks(int64(max(row.number(swfRequestedMemory, "requested memory", mostKilobytes), 0) * kilobyte))
	} else {
		memory := row.known(swfRequestedMemory)
		e.memoryDropped = memory != nil && string(memory) != "0"
	}
	switch {
	case !l.Partitions:
	case l.grid && row.known(gwfOriginSite) != nil:
		e.site = string(row.field(gwfOriginSite))
	default:
		e.site = l.header.partitions.name("partition-", row.known(swfPartition))
	}
	if !l.grid {
		e.hold = l.precedingJob()
	}
	return e
}

// precedingJob returns the hold of a job that its user submitted some time after
// another had ended, or nil. Jobs count from 1, so some logs write 0 for none.
func (l *swfLog) precedingJob() *hold {
	id := l.row.known(swfPreceding)
	if id == nil || string(id) == "0" || !isDigits(string(id)) {
		return nil
	}
	return &hold{afterAny: []string{string(id)}, think: max(l.row.duration(swfThinkTime, "think time"), 0)}
}

// termsOfRow takes a group as an account and a queue as a QOS. The queue also stands
// for the partition of a job that has none.
func (l *swfLog) termsOfRow() *protocol.Terms {
	user, group, queue, partition := l.row.known(swfUser), l.row.known(swfGroup), l.row.known(swfQueue), l.row.known(swfPartition)
	l.key = l.key[:0]
	for _, field := range [...][]byte{user, group, queue, partition} {
		l.key = append(append(l.key, field...), ' ')
	}
	if terms, known := l.terms[string(l.key)]; known {
		return terms
	}
	qos := l.header.queues.name("queue-", queue)
	terms := l.share(protocol.Terms{
		User: string(user), Account: string(group), QOS: qos, Partition: cmp.Or(l.header.partitions.name("partition-", partition), qos),
	})
	l.terms[string(l.key)] = terms
	return terms
}

// add passes on a whole job, unless it must be skipped.
func (l *swfLog) add(e *Entry) error {
	switch {
	case e.Job.Runtime == 0:
		l.skip(e.Line, noRuntime)
	case e.width == 0:
		l.skip(e.Line, noWidth)
	case e.Job.Submit < 0:
		l.skip(e.Line, negativeSubmit)
	default:
		if e.Job.Walltime == 0 {
			e.Job.Walltime, e.unestimated = e.Job.Runtime, true
		}
		return l.job(e)
	}
	return nil
}
