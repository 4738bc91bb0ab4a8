package batch

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/internal/batch/accounts"
	"github.com/gridstage/gridstage/actors/internal/batch/backfill"
	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/internal/external"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

func newBatch(ctx actors.Context, r *actors.Registry, config *protocol.BatchConfig) (actors.Actor, error) {
	b := &batch{
		registry: r,
		line:     external.NewLine(ctx, r),
		site:     protocol.SiteAddress(config.Site),
		limits:   accounts.NewLimits(accounts.NewDirectory(config.Accounting), config),
		view:     policy.BatchView{Free: config.Nodes},
		jobs:     map[protocol.JobID]*job{},
		nodes:    config.Nodes,
	}
	if config.Cluster != nil {
		b.perNode, b.view.Nodes = true, pool.Idle(config.Cluster)
	}
	if err := b.assemble(ctx, config); err != nil {
		return nil, err
	}
	return b.line.Connect(b), nil
}

// assemble builds the policy, from the parts that config names.
func (b *batch) assemble(ctx actors.Context, config *protocol.BatchConfig) error {
	options := policy.BatchOptions{Options: policy.Options{Rand: ctx.Rand()}, ByNodes: config.ByNodes, Site: config}
	if config.Elastic && config.Usage != nil {
		options.Site = withAccounts(config)
	}
	parts, err := b.newParts(options)
	if err != nil {
		return err
	}
	hasParts := b.limits != nil || cmp.Or(config.Order, config.Admit, config.Place, config.Preempt) != ""
	if hasParts || config.Cluster != nil {
		options.Parts = &parts
	}
	b.config, b.directory, b.policy = config, accounts.NewDirectory(config.Accounting), b.line.Batch(config.Policy, options)

	composed, isComposed := b.policy.(policy.Composed)
	if hasParts && !isComposed {
		return fmt.Errorf("policy %q is not made of parts, so it cannot obey limits or batch.order, admit, place and preempt", config.Policy)
	}
	b.plain = backfill.IsPlain(b.policy)
	b.showsAll = isComposed && composed.OrdersQueue()
	if isComposed && !b.perNode {
		b.listNodes()
	}
	return nil
}

// withAccounts charges a real site's past usage to the accounts that its jobs would
// have now. A standing grid knows only what those jobs have named.
func withAccounts(config *protocol.BatchConfig) *protocol.BatchConfig {
	completed, directory := *config, accounts.NewDirectory(config.Accounting)
	completed.Usage = nil
	for _, past := range config.Usage {
		terms := directory.Complete(protocol.Terms{User: past.User, Account: past.Account, QOS: past.QOS})
		past.Account, past.QOS = terms.Account, terms.QOS
		completed.Usage = append(completed.Usage, past)
	}
	return &completed
}

// listNodes gives the view of a site without a Cluster its Nodes.
func (b *batch) listNodes() {
	v := &b.view
	b.perNode, v.Nodes = true, pool.Add(nil, b.nodes, new(protocol.NodeGroup))
	pool.MarkDown(v.Nodes, b.unavailable())
	for _, running := range v.Running {
		b.takeNodes(running, b.wholeNodes(running.Held))
	}
}

// reconfigure replaces the policy during a run. To the new one, all queued jobs have
// just arrived.
func (b *batch) reconfigure(ctx actors.Context, config *protocol.BatchConfig) error {
	old := b.config
	switch {
	case !slices.Equal(config.Nodes, old.Nodes) || config.Speed != old.Speed || !reflect.DeepEqual(config.Cluster, old.Cluster):
		return errors.New("its nodes and partitions cannot change during a run")
	case !slices.Equal(limitsOf(config), limitsOf(old)):
		return errors.New("its limits cannot change during a run")
	}
	if err := external.MustBeInside[policy.NewBatch](b.line, config.Policy); err != nil {
		return err
	}
	v := &b.view
	for _, queued := range v.Queue {
		j := b.jobs[queued.ID]
		j.BatchJob, j.overtaken = nil, true
		b.backlog.add(j, b.nodeSeconds(j))
	}
	v.Queue, v.Arrived, v.Ended, v.Cancelled, v.Disturbed = nil, 0, nil, nil, true
	for _, running := range v.Running {
		running.Spec = withoutRecord(running.Spec)
	}
	return b.assemble(ctx, config)
}

func limitsOf(config *protocol.BatchConfig) []protocol.Limit {
	if config.Accounting == nil {
		return nil
	}
	return config.Accounting.Limits
}

func (b *batch) newParts(options policy.BatchOptions) (parts policy.Parts, err error) {
	r, site, limits := b.registry, options.Site, b.limits
	err = errors.Join(
		newPart[policy.NewOrder](r, "order", site.Order, options, &parts.Order),
		newPart[policy.NewAdmit](r, "admit", site.Admit, options, &parts.Admit),
		newPart[policy.NewPlace](r, "place", site.Place, options, &parts.Place),
		newPart[policy.NewPreempt](r, "preempt", site.Preempt, options, &parts.Preempt))
	b.referee.oversee(&parts, site)
	switch {
	case limits == nil:
	case parts.Admit == nil:
		parts.Admit = limits
	default:
		parts.Admit = bothAdmit{limits, parts.Admit}
	}
	return parts, err
}

// newPart creates the part of a name, unless that is empty.
func newPart[New ~func(policy.BatchOptions) Part, Part any](r *actors.Registry, kind, name string, options policy.BatchOptions, part *Part) error {
	if name == "" {
		return nil
	}
	create, ok := actors.Lookup[New](r, name)
	if !ok {
		return fmt.Errorf("no %s part %q is registered", kind, name)
	}
	*part = create(options)
	return nil
}

// bothAdmit admits the jobs that the limits and another part both admit.
type bothAdmit struct {
	limits *accounts.Limits
	other  policy.Admit
}

func (a bothAdmit) Begin(v *policy.BatchView) protocol.Time {
	a.limits.Begin(v)
	return a.other.Begin(v)
}

func (a bothAdmit) Check(job *policy.BatchJob) *protocol.Reason {
	return cmp.Or(a.limits.Check(job), a.other.Check(job))
}

func (a bothAdmit) Start(job *policy.BatchJob, shares []protocol.Share) {
	a.limits.Start(job, shares)
	a.other.Start(job, shares)
}
