package pool

import (
	"context"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/protocol"
)

// MaxEach is the most processes that a pool starts when it is given no limit.
const MaxEach = 256

const (
	// filesPerProcess is what a child costs its parent in open files: its input, a
	// handle and a connection, and one more while it starts.
	filesPerProcess = 4
	// defaultIdleLife is long enough that a run at full speed reuses its processes.
	defaultIdleLife = 5 * time.Second
)

// A Choosy Launcher starts different actors in different places.
type Choosy interface {
	// Suits reports whether an actor may reuse a process that has no other.
	Suits(p Process, a protocol.Address) bool
	// Alike reports whether two actors would be started in the same places.
	Alike(a, b protocol.Address) bool
	// Await returns when there is a place for an actor. Until then, Alike may err about it.
	Await(ctx context.Context, a protocol.Address) error
}

// ceiling returns the most processes to run, for a limit as Config has it. It
// leaves half of the open files to the rest of the program.
func ceiling(limit int) int {
	if limit == 0 {
		limit = MaxEach
	}
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return limit
	}
	return int(max(1, min(uint64(limit), files.Cur/2/filesPerProcess)))
}

// awaitPlaces waits until a choosy launcher has a place for each actor that a step spawns, if
// some will share processes. An actor could otherwise join a process on the wrong machine.
func (p *Pool) awaitPlaces(ctx context.Context, step []protocol.Envelope) error {
	choosy, isChoosy := p.config.Launcher.(Choosy)
	if !isChoosy {
		return nil
	}
	var newcomers []protocol.Address
	for i := range step {
		if step[i].Spawn {
			newcomers = append(newcomers, step[i].To)
		}
	}
	if len(p.members)+len(newcomers) <= p.ceiling {
		return nil
	}
	defer p.unplaced.Store(nil)
	for _, a := range newcomers {
		p.unplaced.Store(&Wait{Actor: a, Since: time.Now()})
		if err := choosy.Await(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

// place returns the group for a new actor. It prefers that of its home, then a process whose
// actors have all stopped, then a new process, and then the one with the fewest actors.
func (p *Pool) place(a, home protocol.Address) *group {
	choosy, isChoosy := p.config.Launcher.(Choosy)
	if m := p.members[home]; m != nil && (!isChoosy || choosy.Alike(home, a)) {
		return m.group
	}
	for _, g := range slices.Backward(p.idle) {
		if !isChoosy || choosy.Suits(g.instance.process, a) {
			p.endIdleness(g)
			return g
		}
	}
	if len(p.groups) >= p.ceiling && len(p.idle) > 0 {
		p.dissolve(p.idle[0])
	}
	if len(p.groups) < p.ceiling {
		return p.addGroup()
	}
	var emptiest *group
	for _, g := range p.groups {
		if (emptiest == nil || len(g.members) < len(emptiest.members)) && (!isChoosy || choosy.Alike(g.members[0], a)) {
			emptiest = g
		}
	}
	switch {
	case emptiest != nil:
		return emptiest
	case p.config.Limit == 0:
		return p.addGroup() // one for each kind of place, so that no actor is on the wrong machine
	}
	return slices.MinFunc(p.groups, func(g, h *group) int { return len(g.members) - len(h.members) })
}

func (p *Pool) sayPacking() {
	if p.ceiling != p.config.Limit && !p.saidPacking {
		p.saidPacking = true
		p.config.Log.Warn("further actors share processes, which changes no result; ulimit -n sets their number, or without --remote --processes N",
			zap.Int("processes", p.ceiling))
	}
}

func (p *Pool) addGroup() *group {
	g := &group{pool: p}
	p.groups = append(p.groups, g)
	p.mostGroups = max(p.mostGroups, len(p.groups))
	return g
}

// beginIdleness keeps the process of a group with no actors for a while, for the
// next actor. Its timer fires also while no round is played.
func (p *Pool) beginIdleness(g *group) {
	p.idle = append(p.idle, g)
	var timer *time.Timer
	timer = time.AfterFunc(p.config.IdleLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if g.idleTimer == timer {
			p.dissolve(g)
		}
	})
	g.idleTimer = timer
}

func (p *Pool) endIdleness(g *group) {
	if g.idleTimer != nil {
		g.idleTimer.Stop()
		g.idleTimer = nil
		p.idle = slices.DeleteFunc(p.idle, func(other *group) bool { return other == g })
	}
}

// dissolve forgets a group, and ends its process in the background.
func (p *Pool) dissolve(g *group) {
	p.endIdleness(g)
	p.groups = slices.DeleteFunc(p.groups, func(other *group) bool { return other == g })
	p.retiring.Go(g.retire)
}
