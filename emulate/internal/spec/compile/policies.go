package compile

import (
	"cmp"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// CheckPolicies returns bad input if a site has limits or named parts, and a policy that
// cannot obey them. Only a policy itself can tell, so one of each such name is created.
func CheckPolicies(s *scenario.Scenario) error {
	p := &Plan{scenario: s}
	composed := map[string]bool{}
	for _, site := range s.Sites {
		key, name := partKey(&site.Batch), site.Batch.Policy
		if key == "" || composed[name] {
			continue
		}
		composed[name] = p.isComposed(site)
		if !composed[name] {
			at := cmp.Or(site.Site.Batch.Get(key), s.Batch.At(key))
			return at.Errorf("policy %q is not made of parts, so it cannot obey batch.%s; leave that out, or choose another policy", name, key)
		}
	}
	return nil
}

// partKey returns a key of b that only a policy made of parts obeys, or "".
func partKey(b *scenario.Batch) string {
	switch {
	case b.Order != "":
		return "order"
	case b.Admit != "":
		return "admit"
	case b.Placement != "":
		return "place"
	case b.Preempt != "":
		return "preempt"
	case len(b.Limits) > 0:
		return "limits"
	}
	return ""
}

func (p *Plan) isComposed(site *scenario.Site) bool {
	newPolicy, inside := actors.Lookup[policy.NewBatch](p.scenario.Registry, site.Batch.Policy)
	if !inside {
		return false
	}
	config := p.batchConfig(site)
	_, composed := newPolicy(policy.BatchOptions{
		Options: policy.Options{Rand: seed.Rand(p.scenario.Seed, "policy")}, ByNodes: config.ByNodes, Site: config, Parts: new(policy.Parts),
	}).(policy.Composed)
	return composed
}
