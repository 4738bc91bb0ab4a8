package scenario

import (
	"cmp"
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Upgrade changes what a site computes.
type Upgrade struct {
	yamldoc.Place
	Site string `yaml:"site"`
	// To names the new environment: a domain, or any name that other upgrades
	// may share. By default it is like no other.
	To string `yaml:"to"`
	// Fingerprint is what the site reports afterwards. The default is To.
	Fingerprint string `yaml:"fingerprint"`
	// Silent keeps the upgrade from the classifier.
	Silent bool `yaml:"silent"`
}

func (s *Scenario) checkUpgrade(u *Upgrade) error {
	if u.Silent && u.Has("fingerprint") {
		return u.At("fingerprint").Errorf("a silent upgrade reports no new fingerprint; leave out one of the two")
	}
	_, err := s.site(u.At("site"), u.Site)
	return err
}

// numericsKey returns what decides the results of the environment with a name.
func (s *Scenario) numericsKey(environment string) uint64 {
	return seed.Rand(s.Seed, "numerics "+environment).Uint64()
}

// effectOf returns the key of the environment that an upgrade brings, and what the site then
// tells the classifier, or nil. Occasion tells apart the upgrades that name no environment.
func (s *Scenario) effectOf(u *Upgrade, occasion string) (key uint64, notice *protocol.Upgraded) {
	environment := cmp.Or(u.To, u.Site+" as of "+occasion)
	if !u.Silent {
		notice = &protocol.Upgraded{Site: u.Site, Fingerprint: cmp.Or(u.Fingerprint, environment)}
	}
	return s.numericsKey(environment), notice
}

// addNumerics gives the sites the paper's model of accidents, and their upgrades.
func (s *Scenario) addNumerics() {
	// Two draws of this chance differ with probability rho. It is the paper's
	// (1 - sqrt(1 - 2 rho)) / 2, in a form that keeps its digits for a small rho.
	chance := s.Study.Rho / (1 + math.Sqrt(1-float64(2*s.Study.Rho)))
	for _, site := range s.Sites {
		site.Numerics = &protocol.Numerics{Chance: chance, Noise: s.Study.Noise, Environments: []protocol.Environment{{Key: s.numericsKey(site.Domain)}}}
	}
	for _, e := range s.Events {
		u := e.Upgrade
		if u == nil {
			continue
		}
		key, notice := s.effectOf(u, e.Time.String())
		n := s.sitesByName[u.Site].Numerics
		n.Environments = append(n.Environments, protocol.Environment{From: e.Time, Key: key, Notice: notice})
		slices.SortStableFunc(n.Environments, func(a, b protocol.Environment) int { return cmp.Compare(a.From, b.From) })
	}
}
