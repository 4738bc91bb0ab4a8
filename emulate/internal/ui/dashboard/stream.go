package dashboard

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/protocol"
)

// The stream keeps this much of the latest messages, and a reply has this much of them.
const (
	keptMessages = 4096
	keptBytes    = 16 << 20
	sentMessages = 100
	sentBytes    = 600 // of each body
)

// A stream holds the latest messages. A reader that falls behind misses some,
// and is told how many.
type stream struct {
	kept  []protocol.Envelope
	bytes int
	total uint64 // also the number of the last one, from 1
}

func (s *stream) add(e *protocol.Envelope) {
	kept := *e
	// A body may point into a buffer that is used again. A message never changes,
	// so one without a body can be sealed later, and only if someone looks.
	if kept.Body != nil {
		kept.Body, kept.Message = bytes.Clone(e.Body), nil
	}
	s.kept, s.bytes, s.total = append(s.kept, kept), s.bytes+len(kept.Body), s.total+1
	for len(s.kept) > keptMessages || s.bytes > keptBytes && len(s.kept) > 1 {
		s.bytes -= len(s.kept[0].Body)
		s.kept[0], s.kept = protocol.Envelope{}, s.kept[1:]
	}
}

// since returns a copy of the messages that are kept after number n.
func (s *stream) since(n uint64) []protocol.Envelope {
	newer := min(s.total-min(n, s.total), uint64(len(s.kept)))
	return slices.Clone(s.kept[len(s.kept)-int(newer):])
}

type messagePage struct {
	// Last is the number to ask after next time.
	Last uint64 `json:"last"`
	// Missed counts the messages that were gone before they could be filtered.
	Missed   uint64        `json:"missed"`
	Messages []messageView `json:"messages"`
}

type messageView struct {
	Time float64          `json:"time"`
	From protocol.Address `json:"from"`
	To   protocol.Address `json:"to"`
	Kind string           `json:"kind"`
	Body string           `json:"body"`
}

// messages returns the latest that pass a filter, of those after a number.
func (d *Dashboard) messages(after uint64, filter show.Filter) (*messagePage, error) {
	d.mu.Lock()
	newer, page := d.stream.since(after), &messagePage{Last: d.stream.total, Messages: []messageView{}}
	d.mu.Unlock()
	page.Missed = page.Last - min(after, page.Last) - uint64(len(newer))

	var passed []*protocol.Envelope
	for i := range newer {
		e := &newer[i]
		if filter.Job != "" { // nothing else looks into a body
			if err := e.Seal(); err != nil {
				return nil, err
			}
		}
		if filter.Match(e) {
			passed = append(passed, e)
		}
	}
	printer := show.Printer{Registry: d.config.Scenario.Registry, Job: filter.Job}
	for _, e := range passed[max(0, len(passed)-sentMessages):] {
		if err := e.Seal(); err != nil {
			return nil, err
		}
		body := printer.Body(e)
		if len(body) > sentBytes {
			body = strings.ToValidUTF8(body[:sentBytes], "") + "…"
		}
		page.Messages = append(page.Messages, messageView{e.Time.Seconds(), e.From, e.To, e.Kind, body})
	}
	return page, nil
}
