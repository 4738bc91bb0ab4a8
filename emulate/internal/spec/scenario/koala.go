package scenario

import (
	"cmp"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// Koala holds the settings of KOALA and its runners.
type Koala struct {
	yamldoc.Place
	Placement string            `yaml:"placement"`
	Favour    string            `yaml:"favour"`
	Resize    string            `yaml:"resize"`
	Poll      protocol.Duration `yaml:"poll"`
	HoldBack  bool              `yaml:"hold_back"`

	Claiming       string            `yaml:"claiming"`
	ClaimAfter     float64           `yaml:"claim_after"`
	ClaimTries     int               `yaml:"claim_tries"`
	ShrinkDeadline protocol.Duration `yaml:"shrink_deadline"`
	Slowdown       float64           `yaml:"slowdown"`
	// Dynaco holds the defaults of all malleable jobs.
	Dynaco Dynaco `yaml:"dynaco"`

	// Bypass sends KOALA's jobs to the metascheduler as rigid ones, to compare with.
	Bypass bool `yaml:"bypass"`
}

var defaultKoala = Koala{
	Placement: "worst-fit", Favour: "running", Resize: "equipartition",
	Claiming: "atomic", ClaimAfter: 0.75, ClaimTries: 3, ShrinkDeadline: 10 * protocol.Minute, Slowdown: 1,
}

func (s *Scenario) checkKoala() error {
	const maxTries = 100
	k := &s.Koala
	switch {
	case k.ClaimAfter < 0 || k.ClaimAfter > 1:
		return k.At("claim_after").Errorf("claim_after is a fraction of the wait for a job's files, from 0 to 1")
	case k.ClaimTries < 1 || k.ClaimTries > maxTries:
		return k.At("claim_tries").Errorf("claim_tries must be from 1 to %d", maxTries)
	case k.ShrinkDeadline == 0:
		return k.At("shrink_deadline").Errorf("shrink_deadline must be positive")
	}
	return cmp.Or(
		oneOf(k.At("placement"), "placement policy", k.Placement, policies[policy.NewPlacement](s)...),
		oneOf(k.At("resize"), "resize policy", k.Resize, policies[policy.NewResize](s)...),
		oneOf(k.At("favour"), "kind of job to favour", k.Favour, "running", "waiting"),
		oneOf(k.At("claiming"), "way to claim", k.Claiming, "atomic", "incremental"),
		checkSlowdown(k.At("slowdown"), k.Slowdown),
		s.checkDynaco(k.At("dynaco"), &k.Dynaco),
		s.checkFiles(),
	)
}

func checkSlowdown(n *yamldoc.Node, slowdown float64) error {
	const most = 1000
	if slowdown < 1 || slowdown > most {
		return n.Errorf("slowdown multiplies the time of a job that spans sites; give from 1 to %d", most)
	}
	return nil
}
