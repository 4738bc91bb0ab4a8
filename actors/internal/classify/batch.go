package classify

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A batch goes through rounds. Each classifies the sites, admits a wave of
// tasks, and runs every admitted task in each wanted class that has no result
// for it yet. The delivery is thus whole under the last classification, however
// the classes have changed on the way. The paper's iteration is one round.
type batch struct {
	name   string
	owner  protocol.Address
	app    *application
	method method
	tasks  []task
	wave   int
	// real and width say which sites can run the tasks.
	real  bool
	width int
	// fingerprint is what the user expects of method.Site.
	fingerprint string
	inTurn      bool
	// rand is nil for a batch that draws from the classifier's generator.
	rand *rand.Rand

	round    int
	admitted int
	classes  []*class // those in use
	metas    []protocol.Address
	awaited  int // the runs that have not ended, except spares
	budget   int // the spares that this round may still order

	claims   []*claim
	disputed [][2]*site
	// wavering holds the runs that differ from the one before on their site.
	wavering []*run
	// overturned says that an accident or an upgrade calls for another round.
	overturned bool
	// confirmed says that the accidents among the latest runs have been run again.
	confirmed bool
	delivered bool
	cancelled bool
	ended     bool
}

type task struct {
	// Task is apart, because jobs point to it and must not keep the whole batch in memory.
	*protocol.Task
	batch *batch
	model *protocol.Job
	runs  []*run
	// observed holds the run that counts for each site.
	observed []*run
	// earlier holds the runs of an earlier classifier that stand for none of these yet.
	earlier          []*protocol.EarlierRun
	audited, wavered bool
}

type run struct {
	id    protocol.JobID
	task  *task
	role  string
	round int
	to    protocol.Address // the scheduler that it was submitted to
	// site is the reference of its class until a metascheduler's choice is known.
	site   *site
	start  protocol.Time
	result string

	ended, succeeded, recalled, delivered, doubted bool
	// replaced says that its site was lost, and that another run does its work.
	replaced bool
}

// current reports whether a run that has ended tells of its site as it is now.
func (r *run) current() bool { return r.start >= r.site.since }

func (r *run) primary() bool { return r.role == protocol.RoleTask || r.role == protocol.RoleRedo }

// recall cancels a run that has not ended.
func (r *run) recall(ctx actors.Context, why string) {
	if !r.ended && !r.recalled {
		r.recalled = true
		ctx.Send(r.to, &protocol.Cancel{Job: r.id, Why: why})
	}
}

func (r *run) describe() protocol.TaskResult {
	return protocol.TaskResult{
		Batch: r.task.batch.name, Task: r.task.ID, Job: r.id, Site: r.site.Name, Start: r.start,
		Failed: !r.succeeded, Result: r.result,
	}
}

func (t *task) resultOn(s *site) *run {
	for _, r := range t.observed {
		if r.site == s && r.current() {
			return r
		}
	}
	return nil
}

// triedOn reports whether a site has run the task, well or not, or is about to.
func (t *task) triedOn(s *site) bool {
	return slices.ContainsFunc(t.runs, func(r *run) bool {
		return r.site == s && (r.succeeded || !r.recalled) && (!r.ended || r.current())
	})
}

func ownerOrRecord(owner protocol.Address) protocol.Address { return cmp.Or(owner, protocol.Record) }

func refusal(m *protocol.TaskBatch, err error) *protocol.Delivered {
	return &protocol.Delivered{Batch: m.Name, Final: true, Reason: err.Error()}
}

// accept adds a batch, or says why it cannot be run.
func (c *classifier) accept(m *protocol.TaskBatch) error {
	method, err := c.newMethod(m.Method)
	switch {
	case err != nil:
		return err
	case len(m.Tasks) == 0:
		return errors.New("it has no tasks")
	case slices.ContainsFunc(c.batches, func(b *batch) bool { return b.name == m.Name }):
		return fmt.Errorf("a batch named %q is running", m.Name)
	}
	b := &batch{
		name: m.Name, owner: ownerOrRecord(m.Owner), method: method, fingerprint: m.Fingerprint, inTurn: m.InTurn,
		tasks: make([]task, len(m.Tasks)), wave: len(m.Tasks), real: m.Tasks[0].Command != nil, width: 1,
	}
	if m.Wave > 0 {
		b.wave = min(m.Wave, b.wave)
	}
	if m.Seed != 0 {
		b.rand = rand.New(rand.NewPCG(m.Seed, 0))
	}
	ids := map[protocol.JobID]bool{}
	for _, other := range c.batches {
		for i := range other.tasks {
			ids[other.tasks[i].ID] = true
		}
	}
	for i := range m.Tasks {
		model := &m.Tasks[i]
		if ids[model.ID] {
			return fmt.Errorf("two tasks have the id %s", model.ID)
		}
		ids[model.ID] = true
		b.tasks[i] = task{Task: &protocol.Task{ID: model.ID}, batch: b, model: model}
		b.width = max(b.width, model.Nodes)
	}
	c.inherit(b, m.Earlier)
	b.app = c.application(m.Application)
	b.app.owner = b.owner
	b.app.remember(b)
	c.batches = append(c.batches, b)
	return nil
}

// waitsItsTurn reports whether a batch has to let an earlier one end first.
func (c *classifier) waitsItsTurn(b *batch) bool {
	earlier := c.batches[:slices.Index(c.batches, b)]
	return b.inTurn && !b.cancelled && slices.ContainsFunc(earlier, func(other *batch) bool { return other.app == b.app && !other.ended })
}

// advance takes a batch that awaits no run as far as it can go.
func (c *classifier) advance(ctx actors.Context, b *batch) {
	for b.awaited == 0 && !b.ended {
		for _, meta := range b.metas {
			ctx.Send(meta, &protocol.Retire{})
		}
		b.metas = nil
		c.confirm(ctx, b)
		if b.awaited > 0 {
			return
		}
		b.app.review(ctx, b)
		c.publish(ctx, b.app)
		if b.cancelled || b.admitted == len(b.tasks) && !b.overturned {
			c.conclude(ctx, b)
		} else if !c.beginRound(ctx, b) {
			return // until a site joins
		}
	}
}

// conclude delivers the results, and ends the batch unless it is to be refined.
func (c *classifier) conclude(ctx actors.Context, b *batch) {
	c.refine(ctx, b)
	b.ended = b.awaited == 0
	if b.delivered && !b.ended {
		return
	}
	b.delivered = true
	m := &protocol.Delivered{Batch: b.name, Final: b.ended, Unstable: b.app.unstable}
	if b.cancelled {
		m.Reason = "it was cancelled"
	}
	if s := c.sitesByName[b.method.Site]; s != nil && b.fingerprint != "" && s.Fingerprint != b.fingerprint {
		m.Warning = fmt.Sprintf("site %s has changed since the study to replicate, from %q to %q", s.Name, b.fingerprint, s.Fingerprint)
	}
	for i, runs := range b.results() {
		class := b.classes[i]
		results := make([]protocol.TaskResult, 0, len(runs))
		for _, r := range runs {
			if r != nil {
				r.delivered, results = true, append(results, r.describe())
			}
		}
		m.Classes = append(m.Classes, protocol.ClassResults{Class: class.describe(), Confidence: b.confidence(class), Results: results})
	}
	ctx.Send(b.owner, m)
	if !b.ended || b.method.Parts.Review {
		return
	}
	if b.real { // whatever the method, users must hear if its results fall into doubt
		b.claims = nil
		for _, class := range b.classes {
			b.claims = append(b.claims, b.app.newClaim(b.round, class.sites))
		}
		b.app.archive(b)
	}
	if b.method.Parts.Budget == 0 {
		b.app.past = slices.DeleteFunc(b.app.past, func(past *batch) bool { return past == b })
	}
}

// results returns, for each class in use and each admitted task, the run that
// stands for it or nil. That is the reference's if it has one, else any that
// succeeded, else one that was meant to and failed.
func (b *batch) results() [][]*run {
	results := make([][]*run, len(b.classes))
	classOf := make([]int, len(b.app.sites)) // from 1
	for i, class := range b.classes {
		results[i] = make([]*run, b.admitted)
		for _, s := range class.sites {
			classOf[s.index] = i + 1
		}
	}
	for t := range b.admitted {
		for _, r := range b.tasks[t].runs {
			i := classOf[r.site.index] - 1
			if i < 0 || !r.ended || !r.current() || !r.succeeded && (!r.primary() || r.replaced) {
				continue
			}
			best, reference := results[i][t], b.classes[i].reference
			if best == nil || r.succeeded && (!best.succeeded || r.site == reference && best.site != reference) {
				results[i][t] = r
			}
		}
	}
	return results
}

// cancel ends the runs of a batch, which is delivered when their outcomes are in.
func (c *classifier) cancel(ctx actors.Context, name string) {
	i := slices.IndexFunc(c.batches, func(b *batch) bool { return b.name == name })
	if i < 0 {
		return
	}
	b := c.batches[i]
	b.cancelled = true
	for t := range b.tasks {
		for _, r := range b.tasks[t].runs {
			r.recall(ctx, "its batch was cancelled")
		}
	}
}
