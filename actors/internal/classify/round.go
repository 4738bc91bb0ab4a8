package classify

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/alarm"
	"github.com/gridstage/gridstage/protocol"
)

// beginRound reports false, and does nothing, while the batch lacks the sites
// that it needs.
func (c *classifier) beginRound(ctx actors.Context, b *batch) bool {
	sites := c.able(b.real, b.width)
	if len(sites) == 0 {
		return false
	}
	if b.method.Goal == protocol.OneResult {
		b.method.Site = cmp.Or(b.method.Site, sites[0].Name)
		if !slices.Contains(sites, c.sitesByName[b.method.Site]) {
			return false
		}
	}
	wave := b.tasks[b.admitted:min(b.admitted+b.wave, len(b.tasks))]
	classes, pairs := b.app.classify(&question{method: b.method, sites: sites, future: cmp.Or(len(wave), b.wave), disputed: b.disputed})
	b.round, b.admitted, b.overturned, b.confirmed = b.round+1, b.admitted+len(wave), false, false
	c.deploy(ctx, b, classes)
	ctx.Send(b.owner, describe(b.name, classes, pairs))

	// Copies go straight to the batch systems, so they are queued before the
	// metaschedulers ask for forecasts, and the other tasks go around them.
	o := c.newOrders(ctx)
	sample := b.sample(ctx, wave)
	for i := range wave {
		wave[i].runs = slices.Grow(wave[i].runs, len(b.classes))
	}
	for i, results := range b.results() {
		o.cover(b, b.classes[i], results, b.admitted-len(wave))
	}
	o.repeat(b, sample)
	b.budget = int(min(b.method.Parts.Budget*float64(len(wave)), math.MaxInt32))
	o.replicate(b)
	o.send(ctx)
	return true
}

// deploy gives every class a metascheduler, as the paper does, and frees the
// sites of those that will be used.
func (c *classifier) deploy(ctx actors.Context, b *batch, classes []*class) {
	b.classes = nil
	for _, class := range classes {
		if b.method.Name != protocol.Baseline {
			c.metas++
			class.meta = ctx.Spawn("meta-"+strconv.Itoa(c.metas), &protocol.MetaConfig{Policy: c.config.Policy, Sites: infos(class.sites)})
			b.metas = append(b.metas, class.meta)
		}
		if class.used {
			b.classes = append(b.classes, class)
			b.claim(class)
			for _, s := range class.sites {
				s.recall(ctx, "it was a spare, and its site was needed for tasks")
			}
		}
	}
}

// sample draws the tasks of a wave to audit, and returns those to run twice.
func (b *batch) sample(ctx actors.Context, wave []task) (repeated []*task) {
	parts := b.method.Parts
	if parts.Audit+parts.Repeats == 0 || b.app.unstable {
		return nil
	}
	random := b.rand
	if random == nil {
		random = ctx.Rand()
	}
	for rank, i := range random.Perm(len(wave)) {
		wave[i].audited = rank < parts.Audit
		if rank < parts.Repeats {
			repeated = append(repeated, &wave[i])
		}
	}
	return repeated
}

// Each of these completes "The job was sent there because ...".
const (
	whyAll     = "C1 wants the results of every class"
	whyOne     = "C2 wants the results of this class"
	whyAny     = "the oracle ranks this class first"
	whyRedo    = "the classes have changed, and this one has no result for the task"
	whyAudit   = "the task is in the sample that every site of the class runs"
	whyRepeat  = "the task is in the sample that runs twice on one site"
	whyConfirm = "a site is not blamed for an accident until it has repeated its result"
	whyWavered = "the site has given two results for the task, and may have been upgraded in between"
	whySpare   = "the site is idle, and needs shared tasks to join the class"
	whyLost    = "the site that was to run the task has lost its workers"
	whyRefine  = "the confidence is below the target"
)

var whyGoal = map[protocol.Goal]string{protocol.AllResults: whyAll, protocol.OneResult: whyOne, protocol.AnyResult: whyAny}

// orders gathers runs into one message for each scheduler and reason.
type orders struct {
	*classifier
	self    protocol.Address
	now     protocol.Time
	submits []order
}

func (c *classifier) newOrders(ctx actors.Context) *orders {
	return &orders{classifier: c, self: ctx.Self(), now: ctx.Now()}
}

type order struct {
	to protocol.Address
	*protocol.Submit
}

// cover runs in a class the tasks that have no result there, and the audit.
// The tasks from fresh on are those of this wave.
func (o *orders) cover(b *batch, class *class, results []*run, fresh int) {
	to, wanted := cmp.Or(class.meta, class.reference.batch), whyGoal[b.method.Goal]
	suffix := protocol.JobID(".c" + strconv.Itoa(class.number))
	o.submit(to, wanted).Jobs = make([]protocol.Job, 0, len(results)-fresh)
	runs := make([]run, len(results)-fresh) // those of this wave, in one piece
	for i, result := range results {
		t := &b.tasks[i]
		audited := t.audited && len(class.sites) > 1
		if result == nil {
			var r *run
			why := wanted
			if i >= fresh {
				r = &runs[i-fresh]
				r.id, r.role = t.ID+suffix, protocol.RoleTask
			} else {
				r, why = &run{role: protocol.RoleRedo}, whyRedo
			}
			r.task, r.site, r.to = t, class.reference, to
			if audited {
				r.to, why = class.reference.batch, whyAudit
			}
			o.add(r, why)
		}
		if audited {
			o.spread(t, class, protocol.RoleAudit, whyAudit)
		}
	}
}

// spread copies a task to the sites of a class that have not tried it.
func (o *orders) spread(t *task, class *class, role, why string) {
	for _, s := range class.sites {
		if !t.triedOn(s) {
			o.add(&run{task: t, role: role, site: s}, why)
		}
	}
}

// repeat has the most powerful of the references run each of the tasks twice.
func (o *orders) repeat(b *batch, tasks []*task) {
	host := slices.MaxFunc(b.classes, func(c, d *class) int { return cmp.Compare(c.reference.power(), d.reference.power()) })
	for _, t := range tasks {
		o.add(&run{task: t, role: protocol.RoleRepeat, site: host.reference}, whyRepeat)
		if len(host.sites) > 1 && !t.audited { // the metascheduler may send it elsewhere
			o.add(&run{task: t, role: protocol.RoleRepeat, site: host.reference}, whyRepeat)
		}
	}
}

// add orders a run. By default it is named as a copy, and goes straight to its site.
func (o *orders) add(r *run, why string) {
	t := r.task
	if r.id == "" {
		r.id = t.ID + protocol.JobID(".r"+strconv.Itoa(len(t.runs)+1))
	}
	r.to, r.round = cmp.Or(r.to, r.site.batch), t.batch.round
	inherited := o.reuseEarlier(r)
	t.runs, o.runs[r.id] = append(t.runs, r), r
	if r.role == protocol.RoleSpare {
		r.site.spares = append(r.site.spares, r)
	} else {
		t.batch.awaited++
	}
	if inherited {
		return
	}
	m := o.submit(r.to, why)
	m.Jobs = append(m.Jobs, *t.model)
	job := &m.Jobs[len(m.Jobs)-1]
	job.ID, job.Submit, job.To, job.Owner = r.id, o.now, r.to, o.self
	job.Nodes, job.Profile, job.Task = max(job.Nodes, 1), r.role, t.Task
}

func (o *orders) submit(to protocol.Address, why string) *protocol.Submit {
	for _, order := range slices.Backward(o.submits) {
		if order.to == to && order.Why == why {
			return order.Submit
		}
	}
	m := &protocol.Submit{Why: why}
	o.submits = append(o.submits, order{to, m})
	return m
}

func (o *orders) send(ctx actors.Context) {
	for _, order := range o.submits {
		if len(order.Jobs) > 0 {
			ctx.Send(order.to, order.Submit)
			o.mayBeStranded = true
		}
	}
	if o.over != nil {
		ctx.Send(o.self, &alarm.Ring{})
	}
}
