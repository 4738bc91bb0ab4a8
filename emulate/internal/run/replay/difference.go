package replay

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// Difference is the first place at which two sequences of messages part.
type Difference struct {
	Names [2]string
	// Sides holds the message of each sequence. One is nil if it has none there.
	Sides [2]*protocol.Envelope
	// Agreed counts the messages that were alike before, and Causes holds the last
	// that can have led to this one, oldest first.
	Agreed int64
	Causes []protocol.Envelope
}

// First returns the earlier of the messages.
func (d *Difference) First() *protocol.Envelope {
	if a, b := d.Sides[0], d.Sides[1]; a != nil && b != nil && b.Compare(a) < 0 {
		return b
	}
	return cmp.Or(d.Sides[:]...)
}

func (d *Difference) Error() string {
	e := d.First()
	return fmt.Sprintf("message %d differs: at %v, step %d, from actor %s", d.Agreed+1, e.Time, e.Step, e.From)
}

func same(a, b *protocol.Envelope) bool {
	return a != nil && b != nil && a.Compare(b) == 0 && a.To == b.To && a.Kind == b.Kind && a.Spawn == b.Spawn && bytes.Equal(a.Body, b.Body)
}

const (
	// remembered is how many messages are kept, to find the causes of a difference.
	remembered = 1 << 14
	maxCauses  = 8
)

// past holds the last messages of a sequence.
type past struct {
	ring  []protocol.Envelope
	count int64
}

func (p *past) add(e *protocol.Envelope) {
	if p.count < remembered {
		p.ring = append(p.ring, *e)
	} else {
		p.ring[p.count%remembered] = *e
	}
	p.count++
}

// difference describes two messages that are not the same. Unless they are two
// versions of one, only the earlier counts: the other sequence lacks it.
func (p *past) difference(names [2]string, a, b *protocol.Envelope) *Difference {
	if a != nil && b != nil && (a.From != b.From || a.Seq != b.Seq && a.Time != b.Time) {
		if a.Compare(b) < 0 {
			b = nil
		} else {
			a = nil
		}
	}
	d := &Difference{Names: names, Agreed: p.count}
	for i, e := range []*protocol.Envelope{a, b} {
		if e != nil {
			d.Sides[i] = new(*e)
		}
	}
	d.Causes = p.causes(d.First())
	return d
}

// causes goes back from e through what its sender got, what the senders of that
// got, and so on: what happened before e, in Lamport's sense.
func (p *past) causes(e *protocol.Envelope) (causes []protocol.Envelope) {
	sent := map[protocol.Address]place{e.From: placeOf(e)}
	for i := p.count - 1; i >= max(0, p.count-remembered) && len(causes) < maxCauses; i-- {
		c := &p.ring[i%remembered]
		if at, matters := sent[c.To]; matters && placeOf(c).before(at) {
			causes = append(causes, *c)
			if _, known := sent[c.From]; !known {
				sent[c.From] = placeOf(c)
			}
		}
	}
	slices.Reverse(causes)
	return causes
}

// Report sets the two messages side by side, and lists their causes.
func (d *Difference) Report(p show.Printer) string {
	var b strings.Builder
	rows := append([]row{{sides: d.Names}}, shorten(d.rows(p))...)
	var pathWidth, valueWidth int
	for _, r := range rows {
		pathWidth = max(pathWidth, utf8.RuneCountInString(r.path))
		valueWidth = max(valueWidth, utf8.RuneCountInString(r.sides[0]))
	}
	for i, r := range rows {
		mark := ' '
		if i > 0 && r.differs() {
			mark = '*'
		}
		line := fmt.Sprintf("%c %-*s   %-*s   %s", mark, pathWidth, r.path, valueWidth, r.sides[0], r.sides[1])
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	if len(d.Causes) > 0 {
		b.WriteString("\nThe last messages that led to it:\n")
	}
	for i := range d.Causes {
		b.WriteString(clip(p.Line(&d.Causes[i])) + "\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func clip(line string) string {
	const width = 240
	if runes := []rune(line); len(runes) > width {
		return string(runes[:width]) + "..."
	}
	return line
}

type row struct {
	path  string
	sides [2]string
}

func (r row) differs() bool { return r.sides[0] != r.sides[1] }

// envelopeRows is how many rows come before those of the body.
const envelopeRows = 6

func (d *Difference) rows(p show.Printer) (rows []row) {
	index := map[string]int{}
	for side, e := range d.Sides {
		if e == nil {
			continue
		}
		kind := e.Kind
		if e.Spawn {
			kind = "spawn " + kind
		}
		// The spaces keep these apart from fields of the same names.
		envelope := [envelopeRows]show.Field{
			{Path: "time ", Value: e.Time.String()}, {Path: "step ", Value: strconv.Itoa(e.Step)},
			{Path: "from ", Value: string(e.From)}, {Path: "seq ", Value: strconv.FormatUint(e.Seq, 10)},
			{Path: "to ", Value: string(e.To)}, {Path: "kind ", Value: kind},
		}
		for _, f := range append(envelope[:], p.Fields(e)...) {
			if _, known := index[f.Path]; !known {
				index[f.Path], rows = len(rows), append(rows, row{f.Path, [2]string{"-", "-"}})
			}
			rows[index[f.Path]].sides[side] = f.Value
		}
	}
	if missing := slices.Index(d.Sides[:], nil); missing >= 0 {
		rows[0].sides[missing] = "no such message"
	}
	return rows
}

// shorten keeps of a long message only the fields around its first difference.
func shorten(rows []row) []row {
	const before, shown = 6, 30
	body := rows[envelopeRows:]
	if len(body) <= shown {
		return rows
	}
	first := max(0, slices.IndexFunc(body, row.differs)-before)
	last := min(first+shown, len(body))
	gap := func(n int) []row {
		if n == 0 {
			return nil
		}
		return []row{{path: fmt.Sprintf("(%d more fields)", n)}}
	}
	return slices.Concat(rows[:envelopeRows], gap(first), body[first:last], gap(len(body)-last))
}
