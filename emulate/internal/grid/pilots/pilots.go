// Package pilots keeps workers in a Slurm cluster while jobs wait for their site. It
// remembers nothing that matters: the grid knows the demand, and Slurm knows the pilots
// by their name. It does not know which job a pilot will get.
package pilots

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

const (
	// joinPatience is how long the first call waits for the grid, and callPatience any other.
	joinPatience = 2 * time.Minute
	callPatience = 30 * time.Second
	// infancy is the age below which a pilot that ends is taken to have failed.
	infancy = time.Minute
	// maxDoublings bounds a backoff, in doublings of the interval.
	maxDoublings = 7
)

// Config says which pilots to keep.
type Config struct {
	Token token.Token
	// Max bounds the pilots in Slurm, whether they wait or run.
	Max int
	// Dir has the pilots' token and logs. The cluster's nodes must see it.
	Dir string
	// SbatchOptions describe a pilot's allocation, and WorkerFlags are added to its workers'.
	SbatchOptions, WorkerFlags []string
	// Interval is the time between two looks, and IdleExit that after which an idle pilot leaves.
	Interval, IdleExit time.Duration
	// Say tells the operator what is done.
	Say func(format string, args ...any)
}

type keeper struct {
	Config
	conn  *api.Conn
	slurm *slurm

	// known has when each pilot was first seen.
	known map[string]time.Time
	// demand is the last that the grid has told, and progress when the site last did some work.
	demand   api.Demand
	progress time.Time
	// pilotSlots is the size of a pilot, as far as workers have shown it.
	pilotSlots int
	// refusals delay all use of Slurm, and misfires the next pilot.
	refusals, misfires backoff
	// told has the notes that were said, and need not be again.
	told map[string]bool
}

// Run keeps pilots until ctx ends. It leaves them in Slurm then, where each exits once it is idle.
func Run(ctx context.Context, config Config) error {
	if config.Token.Role != token.Worker {
		return badinput.Errorf("--join", 0, "this is %s token; gridstage token --site NAME prints a worker's", config.Token.Role.Whose())
	}
	k := &keeper{Config: config, known: map[string]time.Time{}, pilotSlots: 1, told: map[string]bool{}}
	var err error
	if k.slurm, err = openSlurm(config); err != nil {
		return err
	}
	defer k.slurm.close()
	if k.conn, err = api.Dial(ctx, k.Token, joinPatience); err != nil {
		return err
	}
	defer k.conn.Close()
	k.Say("keeping up to %s for site %s, as Slurm's jobs named %s", units.Count(k.Max, "pilot"), k.Token.Site, k.slurm.name)
	for err == nil {
		if err = k.look(ctx); err == nil {
			err = api.Sleep(ctx, k.Interval)
		}
	}
	if ctx.Err() != nil {
		k.Say("stopped; the pilots stay in Slurm until they are idle")
		return nil
	}
	return err
}

// look does one round. It returns only errors that will not pass.
func (k *keeper) look(ctx context.Context) error {
	if k.refusals.active() {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	demand, err := api.AskDemand.Call(asking, k.conn, &api.DemandQuery{Lifetime: k.slurm.lifetime})
	if errors.Is(err, context.DeadlineExceeded) {
		k.note("the grid does not answer; no pilot is submitted until it does")
		return nil
	} else if err != nil {
		return err
	}
	k.hear(*demand)
	switch err := k.adjust(ctx); {
	case err == nil:
		k.refusals = backoff{}
	case badinput.Is(err), ctx.Err() != nil:
		return err
	default:
		k.Say("%v; trying again in %v", err, k.refusals.extend(k.Interval))
	}
	return nil
}

func (k *keeper) hear(d api.Demand) {
	if d.Busy > 0 || d.Waiting < k.demand.Waiting {
		k.progress = time.Now()
	}
	if d.Workers > 0 {
		k.pilotSlots = max(d.Offered/d.Workers, 1)
	}
	if d.Waiting == 0 {
		k.misfires = backoff{}
	}
	if d.Waiting+d.TooLong == 0 {
		clear(k.told)
	}
	if d.TooLong > 0 {
		k.note(fmt.Sprintf("some jobs wait with no --walltime or with %s or more, which no pilot has time for; none is submitted for those",
			units.Human(k.slurm.lifetime)))
	}
	k.demand = d
}

// adjust submits the pilots that are lacking, or withdraws those that wait in vain.
func (k *keeper) adjust(ctx context.Context) error {
	pilots, err := k.slurm.list(ctx)
	if err != nil {
		return err
	}
	k.review(pilots)
	var pending []string
	for _, p := range pilots {
		if p.pending {
			pending = append(pending, p.id)
		}
	}
	if k.demand.Waiting == 0 && len(pending) > 0 {
		k.Say("no job waits that a pilot could take; withdrawing %s", units.Count(len(pending), "pilot"))
		return k.slurm.withdraw(ctx, pending)
	}
	if k.misfires.active() {
		return nil
	}
	for range min(lacking(k.demand, len(pilots), len(pending), k.pilotSlots), k.Max-len(pilots)) {
		id, err := k.slurm.submit(ctx)
		if err != nil {
			return err
		}
		k.known[id] = time.Now()
		k.Say("submitted pilot %s, since jobs wait for %s", id, units.Count(k.demand.Waiting, "slot"))
	}
	return nil
}

// lacking returns how many more pilots the demand needs, given all in Slurm and the pending among them.
func lacking(d api.Demand, all, pending, pilotSlots int) int {
	coming := max(pending, all-d.Workers) // one that has begun may not have joined yet
	slots := d.Waiting - d.Free - coming*pilotSlots
	return max(0, (slots+pilotSlots-1)/pilotSlots)
}

// review tells of the pilots that have come and gone. If one has gone to no purpose
// while jobs wait, the next is likely to fare no better, and is put off.
func (k *keeper) review(pilots []pilot) {
	gone := k.known
	k.known = map[string]time.Time{}
	for _, p := range pilots {
		since, known := gone[p.id]
		if !known {
			since = time.Now()
			k.Say("found pilot %s", p.id)
		}
		k.known[p.id] = since
		delete(gone, p.id)
		if p.pending && p.reason != "None" {
			k.note(fmt.Sprintf("pilot %s waits in Slurm: %s", p.id, p.reason))
		}
	}
	for id, since := range gone {
		k.Say("pilot %s has ended", id)
		switch useful := k.progress.After(since) && time.Since(since) > min(infancy, k.IdleExit); {
		case useful:
			k.misfires = backoff{}
		case k.demand.Waiting > 0 && !k.misfires.active():
			k.Say("that was early, or it ran nothing, so the next waits for %v; see %s, and gridstage jobs", k.misfires.extend(k.Interval), k.slurm.log(id))
		}
	}
}

// note says a thing once while jobs wait.
func (k *keeper) note(text string) {
	if !k.told[text] {
		k.told[text] = true
		k.Say("%s", text)
	}
}

// A backoff is a pause that doubles with each failure in a row.
type backoff struct {
	failures int
	until    time.Time
}

func (b *backoff) active() bool { return time.Now().Before(b.until) }

func (b *backoff) extend(interval time.Duration) time.Duration {
	b.failures++
	pause := interval << min(b.failures, maxDoublings)
	b.until = time.Now().Add(pause)
	return pause
}
