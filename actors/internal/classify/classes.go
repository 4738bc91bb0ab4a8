package classify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A method is a protocol.Method that has been checked.
type method struct {
	protocol.Method
	oracle policy.Oracle
}

func (c *classifier) newMethod(m protocol.Method) (method, error) {
	if m.Name != protocol.Informed {
		m.Parts = protocol.Parts{}
	}
	oracle, found := actors.Lookup[policy.Oracle](c.registry, cmp.Or(m.Oracle, policy.DefaultOracle))
	var err error
	switch parts := m.Parts; {
	case !slices.Contains([]string{protocol.Baseline, protocol.Paper, protocol.Informed}, m.Name):
		err = fmt.Errorf("there is no method %q", m.Name)
	case !slices.Contains([]protocol.Goal{protocol.AllResults, protocol.OneResult, protocol.AnyResult}, m.Goal):
		err = fmt.Errorf("there is no goal %q", m.Goal)
	case !(m.Alpha > 0 && m.Alpha <= 1):
		err = fmt.Errorf("alpha is %v, and not in (0, 1]", m.Alpha)
	case !found:
		err = fmt.Errorf("there is no oracle %q", m.Oracle)
	case m.Site != "" && c.sitesByName[m.Site] == nil:
		err = fmt.Errorf("there is no site %q", m.Site)
	case !(parts.Budget >= 0 && parts.Target >= 0 && parts.Target <= 1) || parts.Audit < 0 || parts.Repeats < 0:
		err = errors.New("a part of the informed method is out of range")
	}
	return method{m, oracle}, err
}

type class struct {
	sites     []*site // by name
	reference *site
	number    int // from 1
	used      bool
	meta      protocol.Address
}

func (c *class) describe() protocol.Class {
	return protocol.Class{Sites: names(c.sites), Reference: c.reference.Name, Fingerprint: c.reference.Fingerprint, Used: c.used, Meta: c.meta}
}

// Each of these completes "The two sites are compatible, or not, because ...".
const (
	whyAlpha       = "p reaches alpha"
	whyFingerprint = "they have one fingerprint and have never differed"
	whyAgreement   = "they have agreed for far longer than sites that differ do"
	whyTooFew      = "they share too few tasks"
	whyDiffered    = "they have differed"
	whyDisputed    = "they have differed during this batch"
	whyUnstable    = "the application differs from itself, so only fingerprints count"
)

// A question is what a classification depends on, beside the observations.
type question struct {
	method
	sites  []*site // by name
	future int     // the paper's N''
	// disputed holds pairs that stay apart, whatever their p.
	disputed [][2]*site
}

// classify partitions the sites, and marks the classes that the goal wants.
func (a *application) classify(q *question) (classes []*class, pairs []protocol.Pair) {
	n := len(q.sites)
	if q.Name != protocol.Baseline {
		pairs = make([]protocol.Pair, 0, n*(n-1)/2)
	}
	convincing := a.convincingAgreement(q)
	compatible := newRelation(n, func(x, y int) bool {
		if q.Name == protocol.Baseline {
			return false
		}
		pairs = append(pairs, a.assess(q, q.sites[x], q.sites[y], convincing))
		return pairs[len(pairs)-1].Compatible
	})
	partition := relation.firstFit
	if q.Parts.Fewest {
		partition = relation.fewest
	}
	var groups [][]int
	if q.Parts.Fingerprints {
		alike := newRelation(n, func(x, y int) bool { return compatible[x][y] && a.alike(q.sites[x], q.sites[y]) })
		groups = compatible.around(partition(alike), partition)
	} else {
		groups = partition(compatible)
	}
	for i, group := range groups {
		c := &class{number: i + 1}
		for _, x := range group {
			c.sites = append(c.sites, q.sites[x])
		}
		c.reference = slices.MaxFunc(c.sites, func(x, y *site) int { return cmp.Compare(x.power(), y.power()) })
		classes = append(classes, c)
	}
	q.choose(classes)
	return classes, pairs
}

// assess is the paper's COMPATIBLE, and what the informed method adds to it.
// Convincing is the number of shared tasks that stands in for a fingerprint.
func (a *application) assess(q *question, x, y *site, convincing int) protocol.Pair {
	e := a.evidence(x, y, q.future)
	p := protocol.Pair{
		A: x.Name, B: y.Name, TasksA: a.sites[x.index].Tasks, TasksB: a.sites[y.index].Tasks,
		Shared: e.shared, Accidents: e.accidents, Unseen: e.unseen, P: e.p(),
	}
	alike := q.Parts.Fingerprints && a.alike(x, y)
	switch {
	case a.unstable:
		p.Compatible, p.Why = alike, whyUnstable
	case slices.Contains(q.disputed, [2]*site{x, y}):
		p.Why = whyDisputed
	case e.reaches(p.P, q.Alpha):
		p.Compatible, p.Why = true, whyAlpha
	case e.accidents > 0:
		p.Why = whyDiffered
	case alike:
		p.Compatible, p.Why = true, whyFingerprint
	case e.shared >= convincing:
		p.Compatible, p.Why = true, whyAgreement
	default:
		p.Why = whyTooFew
	}
	return p
}

func (q *question) choose(classes []*class) {
	switch q.Goal {
	case protocol.AllResults:
		for _, c := range classes {
			c.used = true
		}
	case protocol.OneResult:
		for _, c := range classes {
			if i := slices.IndexFunc(c.sites, func(s *site) bool { return s.Name == q.Site }); i >= 0 {
				c.used, c.reference = true, c.sites[i]
			}
		}
	case protocol.AnyResult:
		slices.MaxFunc(classes, func(c, d *class) int {
			return cmp.Compare(q.oracle(infos(c.sites)), q.oracle(infos(d.sites)))
		}).used = true
	}
}

func describe(batch string, classes []*class, pairs []protocol.Pair) *protocol.Classified {
	m := &protocol.Classified{Batch: batch, Pairs: pairs}
	for _, c := range classes {
		m.Classes = append(m.Classes, c.describe())
	}
	return m
}

// answer classifies the sites without running anything.
func (c *classifier) answer(m *protocol.Classify) *protocol.Classified {
	method, err := c.newMethod(m.Method)
	if err != nil {
		return &protocol.Classified{Reason: err.Error()}
	}
	q := question{method: method, sites: c.able(m.Real, 0), future: max(m.Tasks, 1)}
	if len(q.sites) == 0 {
		return &protocol.Classified{Reason: "there are no sites"}
	}
	q.Site = cmp.Or(q.Site, q.sites[0].Name)
	classes, pairs := c.recollect(m.Application).classify(&q)
	return describe("", classes, pairs)
}
