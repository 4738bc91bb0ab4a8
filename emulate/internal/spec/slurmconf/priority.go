package slurmconf

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

// resourceKeys gives our names for the trackable resources that are modelled.
var resourceKeys = map[string]string{"cpu": "cores", "mem": "memory", "node": "nodes", "gres/gpu": "gpus"}

// describePriority writes the order of the queue. A file that names no PriorityType
// gets the default of today's Slurm, which with no weights is the order of arrival.
func (c *config) describePriority(m mapping) {
	kind := c.global.get("PriorityType")
	c.oneOf(kind, "priority/basic", "priority/multifactor")
	// The flags count only in a multifactor priority, but one that we do not know is named anyway.
	noteFlags := func() { c.describeFlags(newMapping(c.top)) }
	if kind.is("priority/basic") {
		noteFlags()
		return
	}
	for _, key := range [][2]string{
		{"age", "Age"}, {"fair_share", "Fairshare"}, {"size", "JobSize"}, {"partition", "Partition"}, {"qos", "QOS"}, {"account", "Assoc"},
	} {
		weight := c.global.get("PriorityWeight" + key[1])
		m.setGiven("multifactor.weights."+key[0], weight, c.count(weight))
	}
	for _, weight := range c.global.get("PriorityWeightTRES").options() {
		if key := resourceKeys[strings.ToLower(weight.key)]; key != "" {
			m.set("multifactor.weights."+key, weight, c.number(weight))
		} else {
			c.notModelled(weight, "PriorityWeightTRES of "+weight.key)
		}
	}
	if !kind.given() && m.Get("multifactor") == nil {
		noteFlags()
		return
	}
	m.set("order", c.top, "multifactor")
	for _, key := range [][2]string{{"period", "CalcPeriod"}, {"half_life", "DecayHalfLife"}, {"max_age", "MaxAge"}} {
		span := c.global.get("Priority" + key[1])
		m.setGiven("multifactor."+key[0], span, c.duration(span))
	}
	small := c.global.get("PriorityFavorSmall")
	m.setNonzero("multifactor.favor_small", small, c.yes(small))
	c.describeFlags(m)
	for _, p := range c.partitions {
		c.describeBilling(m, p)
	}
}

func (c *config) describeFlags(m mapping) {
	switches := map[string]string{"ACCRUE_ALWAYS": "age_from_submit", "SMALL_RELATIVE_TO_TIME": "size_over_time", "MAX_TRES": "bill_largest"}
	unscaled := map[string][]string{
		"NO_NORMAL_ALL":   {"account", "partition", "qos", "resources"},
		"NO_NORMAL_ASSOC": {"account"},
		"NO_NORMAL_PART":  {"partition"},
		"NO_NORMAL_QOS":   {"qos"},
		"NO_NORMAL_TRES":  {"resources"},
	}
	flags := c.global.get("PriorityFlags")
	var raw []string
	for _, flag := range flags.items() {
		flag = strings.ToUpper(flag)
		switch {
		case switches[flag] != "":
			m.set("multifactor."+switches[flag], flags, true)
		case unscaled[flag] != nil:
			raw = append(raw, unscaled[flag]...)
		case flag != "FAIR_TREE" && flag != "CALCULATE_RUNNING":
			c.notModelled(flags, flag)
		}
	}
	slices.Sort(raw)
	m.setNonzero("multifactor.raw", flags, slices.Compact(raw))
}

// describeBilling writes what a partition charges. Slurm's price of memory is for
// a MiB unless a letter names another unit, and ours is for a GiB.
func (c *config) describeBilling(m mapping, p *partition) {
	weights := p.settings.get("TRESBillingWeights")
	if weights.is(unset...) {
		return
	}
	prices := newMapping(weights)
	prices.set("name", weights, p.name)
	for _, price := range weights.options() {
		switch key := resourceKeys[strings.ToLower(price.key)]; key {
		case "":
			c.notModelled(price, "TRESBillingWeights of "+price.key)
		case "memory":
			number, unit := units.CutBinaryFactor(price.text, "KMGTP")
			if unit == 1 {
				unit = 1 << 20
			}
			prices.set(key, price, c.number(price.with(number))*(1<<30)/float64(unit))
		default:
			prices.set(key, price, c.number(price))
		}
	}
	m.add("multifactor.billing", prices)
}
