// Package platform describes the hardware of a grid: its sites and the links
// between them. It knows nothing of jobs or policies.
package platform

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

const (
	// version is the newest format that we read.
	version  = 1
	maxSites = 100_000
)

// What a site has unless its platform says otherwise.
const (
	DefaultSpeed     units.Speed     = 1e9
	defaultWideArea  units.Bandwidth = 10e9 / 8
	DefaultLocalArea units.Bandwidth = 1e9 / 8
)

// Platform is a set of sites. Each has an uplink to its domain. Links join
// domains, directly or through routers; without any, all domains meet in a core
// that has no limit.
type Platform struct {
	yamldoc.Place
	Version int    `yaml:"version"`
	Sites   []Site `yaml:"sites"`
	Links   []Link `yaml:"links"`
}

// Site is a cluster whose nodes have one speed.
type Site struct {
	yamldoc.Place
	Name string `yaml:"name"`
	// Nodes counts all of the site's nodes. With Groups it is their sum.
	Nodes int `yaml:"nodes"`
	// Equipment is that of each node, and the default of each group.
	Equipment
	Groups     []Group     `yaml:"groups"`
	Partitions []Partition `yaml:"partitions"`

	Speed  units.Speed `yaml:"speed"`
	Domain string      `yaml:"domain"`
	// Uplink and Latency are those of the link to the site's domain.
	Uplink  units.Bandwidth   `yaml:"uplink"`
	Latency protocol.Duration `yaml:"latency"`
	// Bandwidth is that of a node's link inside the site.
	Bandwidth   units.Bandwidth `yaml:"bandwidth"`
	Fingerprint string          `yaml:"fingerprint"`
	// Batch overrides parts of the scenario's batch settings.
	Batch *yamldoc.Node `yaml:"batch"`
}

// Link joins two domains or routers. Any name that is no domain is a router.
type Link struct {
	yamldoc.Place
	From      string            `yaml:"from"`
	To        string            `yaml:"to"`
	Bandwidth units.Bandwidth   `yaml:"bandwidth"`
	Latency   protocol.Duration `yaml:"latency"`
}

// Decode checks a platform and fills in its defaults.
func Decode(n *yamldoc.Node) (*Platform, error) {
	if err := yamldoc.CheckVersion(n, "platforms", version); err != nil {
		return nil, err
	}
	p := new(Platform)
	if err := yamldoc.Decode(n, p); err != nil {
		return nil, err
	}
	if len(p.Sites) == 0 || len(p.Sites) > maxSites {
		return nil, n.Errorf("a platform needs from 1 to %d sites, such as sites: [{name: a, nodes: 4}]", maxSites)
	}
	names := yamldoc.Names{}
	for i := range p.Sites {
		s := &p.Sites[i]
		if err := s.complete(); err != nil {
			return nil, err
		}
		if err := names.Add(s.Place, "site", s.Name); err != nil {
			return nil, err
		}
	}
	for i := range p.Links {
		l := &p.Links[i]
		if l.From == "" || l.To == "" || l.From == l.To {
			return nil, l.At("from").Errorf("a link needs two different ends, from and to")
		}
		l.Bandwidth = cmp.Or(l.Bandwidth, defaultWideArea)
	}
	return p, nil
}

// Notes names what a sound platform has that may not be meant.
func (p *Platform) Notes() []string {
	notes := p.noteApart()
	for i := range p.Sites {
		notes = append(notes, p.Sites[i].noteStrayGroups()...)
	}
	return notes
}

func (s *Site) complete() error {
	if err := CheckName(s.At("name"), "site", s.Name); err != nil {
		return err
	}
	if slices.Contains(reserved, s.Name) {
		return s.At("name").Errorf("a site cannot be named %q, which means something else in a job's to", s.Name)
	}
	if err := cmp.Or(s.checkEquipment(s.Place), s.completeGroups(), s.checkPartitions()); err != nil {
		return err
	}
	if s.Nodes < 1 || s.Nodes > units.MaxNodes {
		return s.At("nodes").Errorf("site %q has %d nodes; give it from 1 to %d", s.Name, s.Nodes, units.MaxNodes)
	}
	s.Speed = cmp.Or(s.Speed, DefaultSpeed)
	s.Domain = cmp.Or(s.Domain, s.Name)
	s.Uplink = cmp.Or(s.Uplink, defaultWideArea)
	s.Bandwidth = cmp.Or(s.Bandwidth, DefaultLocalArea)
	s.Fingerprint = cmp.Or(s.Fingerprint, s.Domain)
	return nil
}
