package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Batch holds the settings of a batch system.
type Batch struct {
	yamldoc.Place
	Policy string `yaml:"policy"`
	// Reserve is "count", or "nodes" for reservations that name their nodes.
	Reserve       string `yaml:"reserve"`
	FrontendNodes int    `yaml:"frontend_nodes"`
	// Depth is how many of the first queued jobs the policy plans for. Zero is all,
	// and nil leaves it to the kind of grid.
	Depth *int `yaml:"depth"`

	// These name parts of the policy. Empty is the policy's own.
	Order     Part `yaml:"order"`
	Admit     Part `yaml:"admit"`
	Placement Part `yaml:"place"`
	Preempt   Part `yaml:"preempt"`
	// Multifactor and Slurm count only for the order and the policy of those names.
	Multifactor protocol.Multifactor `yaml:"multifactor"`
	Slurm       protocol.Slurm       `yaml:"slurm"`
	Accounting

	// The rest is for KOALA's claims. See protocol.BatchConfig.
	AdvanceReservations bool              `yaml:"advance_reservations"`
	LocalFirst          bool              `yaml:"local_first"`
	Resizing            string            `yaml:"resizing"`
	SubmitCost          protocol.Duration `yaml:"submit_cost"`
}

var defaultBatch = Batch{
	Policy: "conservative", Reserve: "count", Resizing: "native", SubmitCost: protocol.Second,
	Multifactor: protocol.DefaultMultifactor(), Slurm: protocol.DefaultSlurm(),
}

// The names of the policy and the order that have settings of their own.
const (
	SlurmPolicy           = "slurm"
	MultifactorOrder Part = "multifactor"
)

// Part names a part of a batch policy. A user writes none for the empty name.
type Part string

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Part) UnmarshalText(text []byte) error {
	*p = Part(text)
	if *p == "none" {
		*p = ""
	}
	return nil
}

// checkBatch lays the site's own settings over the scenario's.
func (s *Scenario) checkBatch(site *Site) error {
	b := &site.Batch
	if site.Site.Batch != nil {
		b.unshare()
		if err := yamldoc.Decode(site.Site.Batch, b); err != nil {
			return err
		}
		if err := s.checkRules(b); err != nil {
			return err
		}
	}
	at := func(key string) *yamldoc.Node { return cmp.Or(site.Site.Batch.Get(key), s.Batch.At(key)) }
	if b.FrontendNodes < 0 || b.FrontendNodes >= site.Nodes {
		return at("frontend_nodes").Errorf("frontend_nodes is %d; site %q has %d nodes, and needs one to compute",
			b.FrontendNodes, site.Name, site.Nodes)
	}
	return cmp.Or(
		oneOf(at("policy"), "batch policy", b.Policy, policies[policy.NewBatch](s)...),
		oneOf(at("reserve"), "way to reserve", b.Reserve, "count", "nodes"),
		oneOf(at("resizing"), "way to resize", b.Resizing, "native", "collection"),
	)
}

// checkRules checks the settings that do not depend on a site's nodes.
func (s *Scenario) checkRules(b *Batch) error {
	if b.Depth != nil && *b.Depth < 0 {
		return b.At("depth").Errorf("depth is how many queued jobs to plan for; give a positive number, or 0 for all")
	}
	return cmp.Or(
		checkPart[policy.NewOrder](s, b.At("order"), "order", b.Order),
		checkPart[policy.NewAdmit](s, b.At("admit"), "way to admit", b.Admit),
		checkPart[policy.NewPlace](s, b.At("place"), "way to place", b.Placement),
		checkPart[policy.NewPreempt](s, b.At("preempt"), "way to preempt", b.Preempt),
		checkMultifactor(b.At("multifactor"), &b.Multifactor),
		checkSlurm(b.At("slurm"), &b.Slurm),
		b.checkAccounting(),
	)
}

// checkPart checks the name of a part whose constructor has the type T.
func checkPart[T any](s *Scenario, n *yamldoc.Node, what string, name Part) error {
	if name == "" {
		return nil
	}
	return oneOf(n, what, string(name), append(actors.Names[T](s.Registry), "none")...)
}

// noteUnusedSettings tells of settings that the sites do not use.
func (s *Scenario) noteUnusedSettings() {
	if s.Batch.Has("slurm") && !slices.ContainsFunc(s.Sites, func(site *Site) bool { return site.Batch.Policy == SlurmPolicy }) {
		s.note(s.Batch.At("slurm"), "batch.slurm is ignored, since no site has the policy slurm")
	}
	if s.Batch.Has("multifactor") && !slices.ContainsFunc(s.Sites, func(site *Site) bool { return site.Batch.Order == MultifactorOrder }) {
		s.note(s.Batch.At("multifactor"), "batch.multifactor is ignored, since no site has batch.order: multifactor")
	}
	namesNodes := func(site *Site) bool {
		return site.Cluster != nil || site.Batch.Placement != "" || site.Batch.Preempt != ""
	}
	if s.Batch.Has("reserve") && s.Batch.Reserve == "count" && slices.ContainsFunc(s.Sites, namesNodes) {
		s.note(s.Batch.At("reserve"),
			"batch.reserve: count is ignored where nodes are shared, or with batch.place or batch.preempt; reservations then name their nodes")
	}
}

// unshare gives b its own copy of what it points to, since decoding writes there.
func (b *Batch) unshare() {
	if b.Depth != nil {
		b.Depth = new(*b.Depth)
	}
}

// noteOverrides names the sites that a flag's batch setting does not reach.
func (s *Scenario) noteOverrides() {
	for _, f := range yamldoc.Fields(reflect.TypeFor[Batch]()) {
		value := s.Batch.At(f.Key)
		if !s.Batch.Has(f.Key) || !strings.HasPrefix(value.File, "--") {
			continue
		}
		var sites []string
		for _, site := range s.Sites {
			own := site.Site.Batch.Get(f.Key)
			if own != nil && own.Text != value.Text && !strings.HasPrefix(own.File, "--") {
				sites = append(sites, site.Name)
			}
		}
		if sites != nil {
			s.Notes = append(s.Notes, fmt.Sprintf("%s does not reach sites with a batch.%s of their own: %s; set platform.sites.NAME.batch.%[2]s",
				value.File, f.Key, badinput.List(sites)))
		}
	}
}
