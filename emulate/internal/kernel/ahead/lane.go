package ahead

import (
	"context"
	"errors"
	"sync"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/emulate/internal/kernel/clock"
	"github.com/gridstage/gridstage/protocol"
)

// A lane plays a closed window in a goroutine of its own. Mostly it has one place, which
// plays the window by itself. Where partners are apart, the lane has all the places that
// they link, and carries their messages from one to another.
type lane struct {
	places []*place
	window Window
	rounds int

	// These are only for several places. The seats are copies, since the clock goes on
	// changing its own.
	seats seats
	legs  map[*place]*leg
}

// A leg is a place as its lane sees it.
type leg struct {
	place  *place
	out    chan<- answer
	part   []protocol.Envelope
	window Window
	script script
}

// admit notes an actor that plays in the lane, and its partner.
func (l *lane) admit(a protocol.Address, own, partner *seat) {
	if len(l.places) == 1 || l.seats[a] != nil {
		return
	}
	if l.seats == nil {
		l.seats = seats{}
	}
	l.seats[a], l.seats[own.promise.Partner] = new(*own), new(*partner)
}

// start plays the window in the background. The run has taken that many rounds so far.
func (l *lane) start(ctx context.Context, running *sync.WaitGroup, rounds int) {
	l.rounds, l.legs = rounds, make(map[*place]*leg, len(l.places))
	for _, p := range l.places {
		p.script.coming = make(chan answer, repliesAhead)
		l.legs[p] = &leg{place: p, out: p.script.coming}
	}
	running.Go(func() {
		if len(l.places) == 1 {
			l.stream(ctx, l.legs[l.places[0]])
		} else {
			l.relay(ctx)
		}
		for _, leg := range l.legs {
			close(leg.out)
		}
	})
}

func (l *lane) stream(ctx context.Context, only *leg) {
	resume := &Window{Resume: true}
	for w := &l.window; ; w = resume {
		l.rounds++
		reply, err := only.place.Play(ctx, w)
		more := err == nil && reply.More
		if !send(ctx, only.out, answer{reply, err, l.rounds}) || !more {
			return
		}
	}
}

// relay orders the window's steps here, and asks each place for its parts of them. It
// ends early if a place fails. What the others have played by then is still right.
func (l *lane) relay(ctx context.Context) {
	player := player{promise: func(a protocol.Address) *actors.Promise { return &l.seats[a].promise }}
	player.begin(&l.window)
	var active, asked []*leg
	var effects clock.Effects
	for step := player.take(); len(step) > 0; step = player.take() {
		active, asked = active[:0], asked[:0]
		for i := range step {
			leg := l.legs[l.seats[step[i].To].place]
			if len(leg.part) == 0 {
				active = append(active, leg)
			}
			leg.part = append(leg.part, step[i])
		}
		for _, leg := range active {
			if !leg.script.ready() {
				leg.window = Window{Step: leg.part, Now: step[0].Time, Closed: true}
				asked = append(asked, leg)
			}
		}
		if len(asked) == 1 && len(active) == 1 {
			l.seats.extendAlone(&asked[0].window, asked[0].place, &player.agenda, player.horizon)
		}
		if len(asked) > 0 && !l.ask(ctx, asked) {
			return
		}
		for _, leg := range active {
			// The clock finds and reports a wrong mark or a breach.
			if leg.script.take(&effects) != mark(leg.part) || player.apply(&effects) != "" {
				return
			}
			leg.part = leg.part[:0]
		}
	}
}

var errLaneEnds = errors.New("the lane ends")

// ask has places play their windows at the same time, and reports whether all have.
func (l *lane) ask(ctx context.Context, legs []*leg) bool {
	l.rounds++
	// One place's failure must not cut another short, which would cost its process too.
	return together(ctx, legs, func(_ context.Context, leg *leg) error {
		reply, err := leg.place.Play(ctx, &leg.window)
		leg.script.load(reply)
		if !send(ctx, leg.out, answer{reply, err, l.rounds}) {
			return errLaneEnds
		}
		return nil
	}) == nil
}
