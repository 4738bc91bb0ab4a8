package scenario

import (
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// Site is a site of the platform with all that the scenario adds to it.
type Site struct {
	platform.Site
	// FirstNode is the number, across the grid, of the site's node 0.
	FirstNode int
	Batch     Batch
	// Cluster is nil for a site that hands out whole nodes which are all alike.
	Cluster  *protocol.Cluster
	Failures []protocol.Failure
	// Numerics is nil unless the scenario classifies sites.
	Numerics *protocol.Numerics
}

// Computing returns the site's nodes without its front end, which comes first.
func (s *Site) Computing() protocol.NodeSet {
	return protocol.NodeRange(s.FirstNode+s.Batch.FrontendNodes, s.Nodes-s.Batch.FrontendNodes)
}

// alwaysShares reports whether the site has a Cluster whatever its jobs ask for.
func (s *Site) alwaysShares() bool { return s.Detailed() || s.Batch.Policy == SlurmPolicy }

// describeNodes gives the site its Cluster, unless it has one.
func (s *Site) describeNodes() {
	if s.Cluster == nil {
		s.Cluster = s.Site.Cluster(s.FirstNode, s.Computing())
	}
}

// Meta holds the settings of the metaschedulers.
type Meta struct {
	yamldoc.Place
	Policy string `yaml:"policy"`
	// Resubmit and Estimates are what protocol.MetaConfig describes.
	Resubmit  bool `yaml:"resubmit"`
	Estimates bool `yaml:"estimates"`
}

func (s *Scenario) checkMeta() error {
	return oneOf(s.Meta.At("policy"), "metascheduler policy", s.Meta.Policy, policies[policy.NewMeta](s)...)
}

// The names that `to` takes for something other than a site.
const (
	toMeta  = "meta"
	toKoala = "koala"
	toLocal = "local"
)

func (s *Scenario) checkSites() error {
	if s.Platform == nil {
		return s.At("platform").Errorf("the scenario needs a platform, such as platform: {sites: [{name: a, nodes: 4}]}")
	}
	p, err := platform.Decode(s.Platform)
	if err != nil {
		return err
	}
	s.Notes = append(s.Notes, p.Notes()...)
	p.Sites, err = s.pick(p.Sites)
	if err != nil {
		return err
	}
	s.Links, s.sitesByName = p.Links, map[string]*Site{}
	if err := s.checkRules(&s.Batch); err != nil {
		return err
	}
	first := 0
	for _, hardware := range p.Sites {
		site := &Site{Site: hardware, FirstNode: first, Batch: s.Batch}
		if err := s.checkBatch(site); err != nil {
			return err
		}
		if site.alwaysShares() {
			site.describeNodes()
		}
		s.Sites, s.sitesByName[site.Name] = append(s.Sites, site), site
		first, s.fastest = first+site.Nodes, max(s.fastest, site.Speed)
	}
	s.noteOverrides()
	s.noteUnusedSettings()
	return nil
}

// pick draws the sites to use, and keeps their order.
func (s *Scenario) pick(sites []platform.Site) ([]platform.Site, error) {
	if !s.Has("pick") {
		return sites, nil
	}
	if s.Pick < 1 || s.Pick > len(sites) {
		return nil, s.At("pick").Errorf("pick is %d; the platform has %d sites, so give from 1 to that", s.Pick, len(sites))
	}
	indexes := seed.Rand(s.Seed, "pick").Perm(len(sites))[:s.Pick]
	slices.Sort(indexes)
	picked := make([]platform.Site, s.Pick)
	for i, index := range indexes {
		picked[i] = sites[index]
	}
	return picked, nil
}

// site returns the site of a name, or bad input at n. Others are the names
// that would have been right there too.
func (s *Scenario) site(n *yamldoc.Node, name string, others ...string) (*Site, error) {
	if site := s.sitesByName[name]; site != nil {
		return site, nil
	}
	offered := s.Sites
	if s.standing {
		offered = s.offered
	}
	for _, site := range offered {
		others = append(others, site.Name)
	}
	return nil, n.Errorf("%s", badinput.Unknown("site", name, others))
}

// SiteInfos returns the sites as a grid scheduler knows them.
func (s *Scenario) SiteInfos() []protocol.SiteInfo {
	infos := make([]protocol.SiteInfo, len(s.Sites))
	for i, site := range s.Sites {
		infos[i] = protocol.SiteInfo{
			Name: site.Name, Nodes: site.Computing().Len(), Speed: float64(site.Speed), Fingerprint: site.Fingerprint, Cluster: site.Cluster,
		}
	}
	return infos
}
