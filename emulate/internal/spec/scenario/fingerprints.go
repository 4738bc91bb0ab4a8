package scenario

import (
	"math"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// FingerprintFaults holds the fractions of the sites whose fingerprints do not
// tell their domains. No site has two faults.
type FingerprintFaults struct {
	yamldoc.Place
	// Wrong sites report another domain.
	Wrong float64 `yaml:"wrong"`
	// TooFine sites report a fingerprint that no other site has.
	TooFine float64 `yaml:"too_fine"`
	// Missing sites report none.
	Missing float64 `yaml:"missing"`
}

// spoilFingerprints gives the study's faults to sites that the seed draws.
func (s *Scenario) spoilFingerprints() error {
	f := &s.Study.Fingerprints
	const rounding = 1e-9
	if min(f.Wrong, f.TooFine, f.Missing) < 0 || f.Wrong+f.TooFine+f.Missing > 1+rounding {
		return s.Study.At("fingerprints").Errorf("wrong, too_fine and missing are fractions of the sites; give from 0 to 1, and at most 1 together")
	}
	var domains []string
	for _, site := range s.Sites {
		domains = append(domains, site.Domain)
	}
	slices.Sort(domains)
	domains = slices.Compact(domains)
	if f.Wrong > 0 && len(domains) == 1 {
		return f.At("wrong").Errorf("a wrong fingerprint is that of another domain, and all the sites are in %s", domains[0])
	}

	count := func(fraction float64) int { return int(math.Round(fraction * float64(len(s.Sites)))) }
	random := seed.Rand(s.Seed, "fingerprints")
	for rank, i := range random.Perm(len(s.Sites)) {
		site := s.Sites[i]
		switch {
		case rank < count(f.Wrong):
			others := slices.DeleteFunc(slices.Clone(domains), func(domain string) bool { return domain == site.Domain })
			site.Fingerprint = others[random.IntN(len(others))]
		case rank < count(f.Wrong+f.TooFine):
			site.Fingerprint += "/" + site.Name
		case rank < count(f.Wrong+f.TooFine+f.Missing):
			site.Fingerprint = ""
		}
	}
	return nil
}
