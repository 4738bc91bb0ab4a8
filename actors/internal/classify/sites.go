package classify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

type site struct {
	protocol.SiteInfo
	index int // in the order in which the sites became known
	batch protocol.Address
	// since is the time of the last upgrade. What started earlier says nothing
	// of the site as it is now.
	since protocol.Time
	// stale says that the fingerprint has outlived an upgrade.
	stale bool
	// spares are the copies that it has been given while idle, and not ended.
	spares []*run
}

func byName(x, y *site) int { return cmp.Compare(x.Name, y.Name) }

func (s *site) power() float64 { return float64(float64(s.Nodes) * s.Speed) }

func totalPower(sites []protocol.SiteInfo) (power float64) {
	for _, s := range sites {
		power += float64(float64(s.Nodes) * s.Speed)
	}
	return power
}

func names(sites []*site) []string {
	names := make([]string, len(sites))
	for i, s := range sites {
		names[i] = s.Name
	}
	return names
}

func infos(sites []*site) []protocol.SiteInfo {
	infos := make([]protocol.SiteInfo, len(sites))
	for i, s := range sites {
		infos[i] = s.SiteInfo
	}
	return infos
}

// site returns the site of a name. One that is new has no nodes until it joins.
func (c *classifier) site(name string) *site {
	s := c.sitesByName[name]
	if s == nil {
		s = &site{SiteInfo: protocol.SiteInfo{Name: name}, index: len(c.sites), batch: protocol.BatchAddress(name)}
		c.sites, c.sitesByName[name] = append(c.sites, s), s
		for _, a := range c.applications {
			a.cover(c.sites)
		}
	}
	return s
}

// application returns the application of a name, and keeps it if it is new.
func (c *classifier) application(name string) *application {
	a := c.recollect(name)
	if !slices.Contains(c.applications, a) {
		c.applications = append(c.applications, a)
	}
	return a
}

// recollect is like application, but for a question, which must leave nothing behind.
func (c *classifier) recollect(name string) *application {
	if i := slices.IndexFunc(c.applications, func(a *application) bool { return a.name == name }); i >= 0 {
		return c.applications[i]
	}
	a := &application{name: name}
	a.cover(c.sites)
	return a
}

// able returns, by name, the sites that can run tasks of that sort and width.
func (c *classifier) able(realTasks bool, nodes int) []*site {
	able := slices.DeleteFunc(slices.Clone(c.sites), func(s *site) bool { return s.Real != realTasks || s.Nodes < nodes })
	slices.SortFunc(able, byName)
	return able
}

// join takes a site that is new or has changed.
func (c *classifier) join(ctx actors.Context, info protocol.SiteInfo) {
	s := c.site(info.Name)
	// A real site that has lost its workers has no fingerprint, not another.
	info.Fingerprint = cmp.Or(info.Fingerprint, s.Fingerprint)
	s.SiteInfo, s.stale = info, s.stale && info.Fingerprint == s.Fingerprint
	c.mayBeStranded = true
	c.update(ctx, s, false)
}

func (c *classifier) upgrade(ctx actors.Context, m *protocol.Upgraded) {
	s := c.site(m.Site)
	fingerprint := cmp.Or(m.Fingerprint, s.Fingerprint)
	s.Fingerprint, s.stale = fingerprint, c.config.Upgrades && fingerprint == s.Fingerprint
	c.update(ctx, s, true)
}

// update holds a site's fingerprint against the one that each application's
// observations were made with.
func (c *classifier) update(ctx actors.Context, s *site, announced bool) {
	for _, a := range c.applications {
		h := &a.sites[s.index]
		changed := h.Fingerprint != "" && s.Fingerprint != "" && h.Fingerprint != s.Fingerprint
		h.Fingerprint = cmp.Or(s.Fingerprint, h.Fingerprint)
		if c.config.Upgrades && (changed || announced) {
			s.since, h.Stale = ctx.Now(), !changed
			a.forget(s)
			c.publish(ctx, a)
		}
	}
}

// publish sends an application's observations to whoever keeps them. Nobody
// does for a study, which begins from nothing.
func (c *classifier) publish(ctx actors.Context, a *application) {
	if a.unpublished && c.config.Study == nil {
		a.unpublished = false
		ctx.Send(cmp.Or(a.owner, protocol.Record), a.export())
	}
}

func (c *classifier) restore(o *protocol.Observations) error {
	a := c.application(o.Application)
	a.unstable = o.Unstable
	for _, h := range o.Sites {
		s := c.site(h.Name)
		a.sites[s.index] = h
	}
	for _, p := range o.Pairs {
		x, y := c.site(p.A), c.site(p.B)
		if x == y || p.Accidents < 0 || p.Accidents > p.Shared || p.Shared > min(a.sites[x.index].Tasks, a.sites[y.index].Tasks) {
			return fmt.Errorf("the observations of %q on %s and %s do not add up", o.Application, p.A, p.B)
		}
		*a.pair(x, y) = counts{shared: p.Shared, accidents: p.Accidents}
	}
	return nil
}
