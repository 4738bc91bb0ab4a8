package external

import (
	"time"

	"github.com/gridstage/gridstage/protocol"
)

// Config lists the schedulers that a port may reach, and what it tells them of the grid.
type Config struct {
	Schedulers []Scheduler
	Seed       uint64
	Sites      []protocol.SiteInfo
}

// Scheduler says how to reach one scheduler. It has either Command or Attach.
type Scheduler struct {
	Name string
	// Command starts the scheduler in the folder Dir.
	Command []string
	Dir     string
	// Attach is the file that tells a scheduler where the port listens for it.
	// Network and Address are that place, as net.Listen takes it.
	Attach           string
	Network, Address string
	// Patience is the time that the scheduler has for each answer, and to attach.
	// Zero is no limit.
	Patience time.Duration
	// Recorded says that a trace names the scheduler, and not the user.
	Recorded bool
}
