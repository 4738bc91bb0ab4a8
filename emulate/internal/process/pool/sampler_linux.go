//go:build !race

package pool

import _ "unsafe" // for go:linkname

// Any program that links nats-server reads /proc every second, for a figure that
// only a running server shows. In the 85 processes of an idle grid that is nearly
// all of its processor time. The sampler has no switch, but gives up when it
// cannot read this file. Should the name go, we only write to a variable of our own.
//
//go:linkname sampledFile github.com/nats-io/nats-server/v2/server/pse.procStatFile
var sampledFile string

func stopSampler() { sampledFile = "" }
