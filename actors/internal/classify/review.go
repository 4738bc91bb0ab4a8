package classify

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// A claim is the promise, made in one round of a batch, that some sites compute
// alike. Any later accident between two of them breaks it.
type claim struct {
	round int
	// standing holds the sites that have been neither blamed nor upgraded.
	standing []*site
	// known holds the accidents that pairs had when it was made, if any.
	known map[[2]*site]int
}

func (b *batch) claim(class *class) {
	if len(class.sites) == 1 || b.method.Name != protocol.Informed {
		return
	}
	b.claims = append(b.claims, b.app.newClaim(b.round, class.sites))
}

func (a *application) newClaim(round int, sites []*site) *claim {
	c := &claim{round: round, standing: slices.Clone(sites), known: map[[2]*site]int{}}
	for pair := range pairsOf(sites) {
		if accidents := a.pair(pair[0], pair[1]).accidents; accidents > 0 {
			c.known[pair] = accidents
		}
	}
	return c
}

// pairsOf yields each two of the sites, in their order.
func pairsOf(sites []*site) iter.Seq[[2]*site] {
	return func(yield func([2]*site) bool) {
		for i, x := range sites {
			for _, y := range sites[i+1:] {
				if !yield([2]*site{x, y}) {
					return
				}
			}
		}
	}
}

// broken returns the pairs that have differed since the claim was made.
func (c *claim) broken(a *application) (pairs [][2]*site) {
	for pair := range pairsOf(c.standing) {
		if a.pair(pair[0], pair[1]).accidents > c.known[pair] {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// withdraw takes an upgraded site out of the batch's claims. What it has
// computed for a running batch is of another site than it is now.
func (b *batch) withdraw(s *site) {
	for _, c := range b.claims {
		c.standing = slices.DeleteFunc(c.standing, func(other *site) bool { return other == s })
	}
	b.disputed = slices.DeleteFunc(b.disputed, func(pair [2]*site) bool { return pair[0] == s || pair[1] == s })
	b.overturned = b.overturned || slices.ContainsFunc(b.classes, func(c *class) bool { return slices.Contains(c.sites, s) })
}

// confirm runs disputed tasks again on both sites before either is blamed. An
// application that differs from itself shows it there, even if it seldom does.
func (c *classifier) confirm(ctx actors.Context, b *batch) {
	if b.cancelled || b.app.unstable {
		return
	}
	o := c.newOrders(ctx)
	defer o.send(ctx)
	for _, r := range b.wavering {
		o.add(&run{task: r.task, role: protocol.RoleRepeat, site: r.site}, whyWavered)
	}
	b.wavering = nil
	if b.confirmed {
		return
	}
	b.confirmed = true
	var pairs [][2]*site
	for _, claim := range b.claims {
		pairs = append(pairs, claim.broken(b.app)...)
	}
	for i, left := 0, b.method.Parts.Repeats; i < b.admitted && left > 0; i++ {
		t := &b.tasks[i]
		if j := slices.IndexFunc(pairs, t.differs); j >= 0 {
			o.add(&run{task: t, role: protocol.RoleRepeat, site: pairs[j][0]}, whyConfirm)
			o.add(&run{task: t, role: protocol.RoleRepeat, site: pairs[j][1]}, whyConfirm)
			left--
		}
	}
}

func (t *task) differs(pair [2]*site) bool {
	x, y := t.resultOn(pair[0]), t.resultOn(pair[1])
	return x != nil && y != nil && x.result != y.result
}

// review goes through the claims of a batch and of those that have ended, and
// tells their owners which results have fallen into doubt.
func (a *application) review(ctx actors.Context, current *batch) {
	for _, b := range slices.Concat(a.archived, a.past) {
		if !b.method.Parts.Review || a.unstable || !b.ended && b != current {
			continue
		}
		for _, c := range b.claims {
			broken := c.broken(a)
			if broken == nil {
				continue
			}
			b.disputed, b.overturned = append(b.disputed, broken...), true
			blamed := b.blame(c.standing, broken)
			c.standing = slices.DeleteFunc(c.standing, func(s *site) bool { return slices.Contains(blamed, s) })
			for _, s := range blamed {
				ctx.Send(b.owner, b.doubt(c, s, opponents(s, broken)))
			}
		}
	}
}

// blame picks from each broken pair the site that has differed from more
// others, and both on a tie. But the site that C2 wants is right by definition,
// and so is whoever differs only from its opponents.
func (b *batch) blame(sites []*site, broken [][2]*site) (blamed []*site) {
	if i := slices.Index(names(sites), b.method.Site); i >= 0 && b.method.Goal == protocol.OneResult {
		blamed = opponents(sites[i], broken)
		broken = slices.DeleteFunc(slices.Clone(broken), func(pair [2]*site) bool {
			return slices.Contains(blamed, pair[0]) || slices.Contains(blamed, pair[1])
		})
	}
	for _, s := range sites {
		against := opponents(s, broken)
		if slices.ContainsFunc(against, func(other *site) bool { return len(against) >= len(opponents(other, broken)) }) {
			blamed = append(blamed, s)
		}
	}
	return blamed
}

func opponents(s *site, pairs [][2]*site) (others []*site) {
	for _, pair := range pairs {
		if i := slices.Index(pair[:], s); i >= 0 {
			others = append(others, pair[1-i])
		}
	}
	return others
}

// doubt lists what a blamed site computed under a claim, unless a site that
// still stands has the same result.
func (b *batch) doubt(c *claim, s *site, against []*site) *protocol.Doubted {
	m := &protocol.Doubted{Application: b.app.name, Batch: b.name, Site: s.Name, Against: names(against), Whole: b.tasks == nil}
	m.Why = fmt.Sprintf("%s has differed from %s of its class", s.Name, strings.Join(m.Against, ", "))
	for i := range b.admitted {
		t := &b.tasks[i]
		for _, r := range t.runs {
			if r.site != s || !r.succeeded || r.doubted || r.round > c.round || !r.primary() && !r.delivered {
				continue
			}
			if !slices.ContainsFunc(t.observed, func(o *run) bool { return o.result == r.result && slices.Contains(c.standing, o.site) }) {
				r.doubted, m.Results = true, append(m.Results, r.describe())
			}
		}
	}
	return m
}
