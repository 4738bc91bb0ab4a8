package site

import (
	"cmp"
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
	if len(s.computing) > 0 {
		next = min(next, protocol.Time(s.computing[0].mark))
	}
	return next
}

// nextExits moves to the next instant at which runs end, and returns it and
// them. If there is none up to limit, it returns Never.
func (s *staging) nextExits(limit protocol.Time) (protocol.Time, []protocol.Exit) {
	for at := s.next(); at <= limit && at != protocol.Never; at = s.next() {
		if exits := s.advance(at); exits != nil {
			return at, exits
		}
	}
	return protocol.Never, nil
}

func (s *staging) len() int {
	return len(s.input.transfers) + len(s.computing) + len(s.output.transfers)
}

func (s *staging) clone() staging {
	c := *s
	c.input.transfers, c.output.transfers = slices.Clone(s.input.transfers), slices.Clone(s.output.transfers)
	c.computing = slices.Clone(s.computing)
	return c
}

// advance moves to now, which must not be past next, and returns the runs that
// end then.
func (s *staging) advance(now protocol.Time) (exits []protocol.Exit) {
	s.now = now
	for s.input.next() <= now {
		run := s.input.pop(now)
		s.computing.add(run, int64(now.Add(run.computing)))
	}
	for len(s.computing) > 0 && protocol.Time(s.computing[0].mark) <= now {
		if run := s.computing.pop(); run.output > 0 {
			s.output.add(now, run, run.output)
		} else {
			exits = append(exits, run.exit)
		}
	}
	for s.output.next() <= now {
		exits = append(exits, s.output.pop(now).exit)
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

func (l *link) catchUp(now protocol.Time) {
	if n := len(l.transfers); n > 0 {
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
	if len(l.transfers) == 0 {
		return protocol.Never
	}
	left := max(0, float64(l.transfers[0].mark)-l.served)
	return l.since.Add(protocol.Seconds(left * float64(len(l.transfers)) / l.rate / float64(protocol.Second)))
}

// A phase holds runs in the order in which they will leave it.
type phase []markedRun

type markedRun struct {
	mark int64
	run  *stagedRun
}

func (p *phase) add(run *stagedRun, mark int64) {
	i, _ := slices.BinarySearchFunc(*p, mark, func(r markedRun, mark int64) int {
		return cmp.Or(cmp.Compare(r.mark, mark), -1) // after its equals
	})
	*p = slices.Insert(*p, i, markedRun{mark, run})
}

func (p *phase) pop() *stagedRun {
	run := (*p)[0].run
	*p = (*p)[1:]
	return run
}

func (p *phase) remove(id runID) {
	*p = slices.DeleteFunc(*p, func(r markedRun) bool { return id == runID{r.run.exit.Job, r.run.exit.Attempt} })
}

func (p *phase) jobs() (jobs []protocol.JobID) {
	for _, r := range *p {
		jobs = append(jobs, r.run.exit.Job)
	}
	return jobs
}
