// Package classify is the classifier of Glatard and Evans, "Classifications of
// computing sites to handle numerical variability", and what that paper leaves
// as future work. It groups the sites that compute the same results, and runs
// batches of tasks through a metascheduler for each class.
//
// It learns only from the results that come back. It must not know the sites'
// domains, or whether a result was drawn by an emulated site or is the digest
// of real files.
package classify

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// Register adds the classifier and the paper's oracle to r.
func Register(r *actors.Registry) {
	actors.Provide[policy.Oracle](r, policy.DefaultOracle, totalPower)
	r.Messages(&protocol.TaskBatch{}, &protocol.CancelBatch{}, &protocol.Classify{}, &protocol.Ended{},
		&protocol.SiteJoined{}, &protocol.Upgraded{}, &alarm.Ring{},
		&protocol.Classified{}, &protocol.Delivered{}, &protocol.Doubted{}, &protocol.Prediction{}, &protocol.Observations{})
	actors.Register(r, func(ctx actors.Context, config *protocol.ClassifierConfig) (actors.Actor, error) {
		return newClassifier(ctx, r, config)
	})
}

type classifier struct {
	config   *protocol.ClassifierConfig
	registry *actors.Registry

	sites        []*site
	sitesByName  map[string]*site
	applications []*application

	batches []*batch                // those that have not ended, oldest first
	runs    map[protocol.JobID]*run // those that have not ended
	metas   int                     // spawned so far
	study   study
	// unclaimed holds the earlier runs that have not ended, and stand for no run yet.
	unclaimed map[protocol.JobID]*protocol.EarlierRun
	// over has the outcomes of the earlier runs that stand for new ones, and have
	// ended. They are collected at the next Ring. An Ended would tell a reader of
	// the trace that jobs had ended which it never saw submitted.
	over []protocol.Outcome
	// mayBeStranded says that runs were ordered, or sites changed, since the last rescue.
	mayBeStranded bool
}

func newClassifier(ctx actors.Context, r *actors.Registry, config *protocol.ClassifierConfig) (*classifier, error) {
	c := &classifier{
		config: config, registry: r, sitesByName: map[string]*site{},
		runs: map[protocol.JobID]*run{}, unclaimed: map[protocol.JobID]*protocol.EarlierRun{},
	}
	for i := range config.Known {
		if err := c.restore(&config.Known[i]); err != nil {
			return nil, err
		}
	}
	for i := range config.Past {
		c.restorePast(&config.Past[i])
	}
	for _, info := range config.Sites {
		c.join(ctx, info)
	}
	return c, c.proceed(ctx)
}

func (c *classifier) Receive(ctx actors.Context, from protocol.Address, msg protocol.Message) error {
	switch m := msg.(type) {
	case *protocol.Ended:
		if err := c.collect(ctx, m.Outcomes); err != nil {
			return err
		}
	case *protocol.TaskBatch:
		if m.DryRun {
			return c.predict(ctx, m)
		}
		if err := c.accept(m); err != nil {
			ctx.Send(ownerOrRecord(m.Owner), refusal(m, err))
		}
	case *protocol.CancelBatch:
		c.cancel(ctx, m.Batch)
	case *protocol.Classify:
		ctx.Send(from, c.answer(m))
	case *protocol.SiteJoined:
		c.join(ctx, m.Site)
	case *protocol.Upgraded:
		c.upgrade(ctx, m)
	case *alarm.Ring:
		over := c.over
		c.over = nil
		if err := c.collect(ctx, over); err != nil {
			return err
		}
	default:
		return actors.Unexpected(msg)
	}
	err := c.proceed(ctx)
	c.rescue(ctx)
	return err
}

// proceed moves on every batch that waits for no run, and then the study.
func (c *classifier) proceed(ctx actors.Context) error {
	for {
		for _, b := range c.batches {
			if b.awaited == 0 && !c.waitsItsTurn(b) {
				c.advance(ctx, b)
			}
		}
		c.batches = slices.DeleteFunc(c.batches, func(b *batch) bool { return b.ended })
		if len(c.batches) > 0 {
			return nil
		}
		if len(c.runs) == 0 { // the last spares may have brought news
			for _, a := range c.applications {
				a.review(ctx, nil)
				c.publish(ctx, a)
			}
		}
		if c.config.Study == nil {
			return nil
		}
		begun, err := c.iterate(ctx)
		if !begun {
			return err
		}
	}
}

func (c *classifier) collect(ctx actors.Context, outcomes []protocol.Outcome) error {
	drained := false
	for i := range outcomes {
		if c.noteEarlierEnd(&outcomes[i]) {
			continue
		}
		r := c.runs[outcomes[i].Job]
		if r == nil {
			return fmt.Errorf("job %s has ended, which the classifier did not submit", outcomes[i].Job)
		}
		c.end(r, &outcomes[i])
		drained = drained || r.role == protocol.RoleSpare && len(r.site.spares) == 0
	}
	if drained {
		c.topUp(ctx)
	}
	return nil
}

func (c *classifier) end(r *run, o *protocol.Outcome) {
	delete(c.runs, r.id)
	b := r.task.batch
	if r.role == protocol.RoleSpare {
		r.site.spares = slices.DeleteFunc(r.site.spares, func(spare *run) bool { return spare == r })
	} else {
		b.awaited--
	}
	r.ended, r.start = true, o.Finish
	if len(o.Spans) > 0 {
		r.site, r.start = c.site(o.Spans[len(o.Spans)-1].Site), o.Start
	}
	if o.State == protocol.Succeeded {
		r.succeeded, r.result = true, o.Result
		if r.current() && b.method.Name != protocol.Baseline {
			b.app.observe(r)
		}
	}
}

// Inspect implements actors.Inspector.
func (c *classifier) Inspect() any {
	var state struct {
		Batches      []string                 `json:"batches"`
		Observations []*protocol.Observations `json:"observations"`
	}
	for _, b := range c.batches {
		var classes [][]string
		for _, class := range b.classes {
			classes = append(classes, names(class.sites))
		}
		state.Batches = append(state.Batches,
			fmt.Sprintf("%s: %d of %d tasks admitted, %d runs awaited in %v", b.name, b.admitted, len(b.tasks), b.awaited, classes))
	}
	for _, a := range c.applications {
		state.Observations = append(state.Observations, a.export())
	}
	return state
}
