package server

import (
	"context"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

const keptEvents = 4096

// events are the last things that happened, for people who watch.
type events struct {
	list  []api.Event
	first uint64 // the number of list[0]
	added signal
}

func (e *events) add(job api.ID, text string) {
	if len(e.list) == keptEvents {
		e.list, e.first = e.list[1:], e.first+1
	}
	e.list = append(e.list, api.Event{At: api.Now(), Job: job, Text: text})
	e.added.raise()
}

func (g *grid) tail(ctx context.Context, _ api.Grant, cursor *api.Cursor) (*api.Events, error) {
	const recent = 20
	ctx, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	g.mu.Lock()
	defer g.mu.Unlock()
	e := &g.events
	end := func() uint64 { return e.first + uint64(len(e.list)) }
	from := min(cursor.Next, end())
	switch cursor.Started {
	case g.started:
	case 0:
		from = end() - min(recent, uint64(len(e.list)))
	default:
		from = 0
	}
	if from == end() {
		g.await(ctx, &e.added)
	}
	start := max(from, e.first)
	return &api.Events{Events: e.list[start-e.first:], Missed: start - from, Cursor: api.Cursor{Started: g.started, Next: end()}}, nil
}
