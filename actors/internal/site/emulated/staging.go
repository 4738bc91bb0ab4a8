package emulated

import (
	"math"
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// staging follows the runs that move files through three phases: input,
// computing and output.
//
// Every transfer crosses the front end's link, and no other link of a site is
// narrower. Max-min fair shares are therefore equal shares of that link, which
// carries its full bandwidth in each direction.
type staging struct {
	now           protocol.Time
	input, output link
	computing     phase // its marks are times
	ended         []*stagedRun
}

type stagedRun struct {
	exit      protocol.Exit
	computing protocol.Duration
	output    int64
}

func newStaging(bandwidth float64) staging {
	perMicrosecond := bandwidth / float64(protocol.Second)
	return staging{input: link{rate: perMicrosecond}, output: link{rate: perMicrosecond}}
}

func (s *staging) add(run *stagedRun, input int64) { s.input.add(s.now, run, input) }

func (s *staging) remove(id runID) {
	s.input.catchUp(s.now)
	s.output.catchUp(s.now)
	s.input.transfers.remove(id)
	s.output.transfers.remove(id)
	s.computing.remove(id)
}

// next returns when a run next leaves a phase, or Never.
func (s *staging) next() protocol.Time {
	next := min(s.input.next(), s.output.next())
	if s.computing.len() > 0 {
		next = min(next, protocol.Time(s.computing.mark()))
	}
	return next
}

// nextExits moves to the next instant at which runs end, and returns it and
// them, as advance does. If there is none up to limit, it returns Never.
func (s *staging) nextExits(limit protocol.Time) (protocol.Time, []*stagedRun) {
	for at := s.next(); at <= limit && at != protocol.Never; at = s.next() {
		ended := s.advance(at)
		if len(ended) > 0 {
			return at, ended
		}
	}
	return protocol.Never, nil
}

func (s *staging) len() int {
	return s.input.transfers.len() + s.computing.len() + s.output.transfers.len()
}

// copy makes s like other, in its own memory.
func (s *staging) copy(other *staging) {
	s.now = other.now
	s.input.copy(&other.input)
	s.computing.copy(&other.computing)
	s.output.copy(&other.output)
}

// advance moves to now, which must not be past next, and returns the runs that
// end then. The next call overwrites them.
func (s *staging) advance(now protocol.Time) []*stagedRun {
	s.now, s.ended = now, s.ended[:0]
	for s.input.next() <= now {
		run := s.input.pop(now)
		s.computing.add(run, int64(now.Add(run.computing)))
	}
	for s.computing.len() > 0 && protocol.Time(s.computing.mark()) <= now {
		run := s.computing.pop()
		if run.output > 0 {
			s.output.add(now, run, run.output)
		} else {
			s.ended = append(s.ended, run)
		}
	}
	for s.output.next() <= now {
		s.ended = append(s.ended, s.output.pop(now))
	}
	return s.ended
}

func appendExits(exits []protocol.Exit, runs []*stagedRun) []protocol.Exit {
	exits = slices.Grow(exits, len(runs))
	for _, run := range runs {
		exits = append(exits, run.exit)
	}
	return exits
}

// A link is shared equally by its transfers. All of them progress alike, so one
// counter stands for all, and each ends when the counter reaches its mark.
type link struct {
	rate      float64 // bytes per microsecond
	transfers phase
	served    float64 // the bytes that each transfer has had, up to since
	since     protocol.Time
}

func (l *link) copy(other *link) {
	l.rate, l.served, l.since = other.rate, other.served, other.since
	l.transfers.copy(&other.transfers)
}

func (l *link) catchUp(now protocol.Time) {
	n := l.transfers.len()
	if n > 0 {
		l.served += float64(now.Sub(l.since)) * l.rate / float64(n)
	} else {
		l.served = 0
	}
	l.since = now
}

func (l *link) add(now protocol.Time, run *stagedRun, bytes int64) {
	l.catchUp(now)
	l.transfers.add(run, int64(math.Round(l.served))+bytes)
}

func (l *link) pop(now protocol.Time) *stagedRun {
	l.catchUp(now)
	return l.transfers.pop()
}

func (l *link) next() protocol.Time {
	if l.transfers.len() == 0 {
		return protocol.Never
	}
	left := max(0, float64(l.transfers.mark())-l.served)
	return l.since.Add(protocol.Seconds(left * float64(l.transfers.len()) / l.rate / float64(protocol.Second)))
}
