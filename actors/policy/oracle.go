package policy

import "github.com/gridstage/gridstage/protocol"

// Oracle scores a class of sites for the goal C3, which takes the highest score
// and the first class on ties. Register it with actors.Provide.
type Oracle func(sites []protocol.SiteInfo) float64

// DefaultOracle names the paper's oracle, which sums nodes times their speed.
const DefaultOracle = "total-power"
