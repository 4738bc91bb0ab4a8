// Package remote puts the processes of actors on other machines. A Launcher beside
// the clock tells each Host which processes it should have. Neither knows what
// the actors do: rounds go straight from the pool to each process, and the pool
// catches up the actors of a process that is lost.
//
// Any notice may be lost, so none is an event. The launcher calls the roll, each
// host reports all that it runs, and a host that is out of step gets all its
// orders again.
package remote

import (
	"time"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/process/pool"
	"github.com/gridstage/gridstage/protocol"
)

// Silence is counted in beats, and only while online. So an end that was itself
// suspended or cut off does not blame the other.
const (
	defaultBeat = time.Second
	// hostPatience is how many beats a launcher waits for a host. It is long,
	// because catching actors up adds to the load that may have caused the silence.
	hostPatience = 30
	// launcherPatience is how many a host waits for a launcher.
	launcherPatience = 60
)

// Link is how the launchers and the hosts of one grid reach each other.
type Link struct {
	Conn *bus.Conn
	// Grid keeps apart the grids that share a bus. It is empty for plain runs.
	Grid string
	// Release must be the same at both ends, or the trace would depend on placement.
	Release string
	// Beat is the time between roll calls. Zero is the default.
	Beat time.Duration
}

func (l *Link) subject(name string) string { return "gridstage.hosts.grid" + l.Grid + "." + name }

func (l *Link) rollSubject() string                { return l.subject("roll") }
func (l *Link) reportSubject(caller string) string { return l.subject("reports." + caller) }
func (l *Link) orderSubject(host string) string    { return l.subject("orders." + host) }

func (l *Link) send(subject string, notice any) {
	if data, err := protocol.Encode(notice); err == nil {
		l.Conn.Notify(subject, data)
	}
}

// listen is bus.Conn.Listen for notices of one type. It drops what is not one.
func listen[T any](l *Link, subject string, handle func(*T)) (stop func(), err error) {
	return l.Conn.Listen(subject, func(data []byte) {
		notice := new(T)
		if protocol.Decode(data, notice) == nil {
			handle(notice)
		}
	})
}

// A rollCall asks every host for a report.
type rollCall struct {
	Caller  string `msgpack:"caller"`
	Release string `msgpack:"release"`
	// Checking names the only host to answer, for a caller that gives no orders.
	Checking string `msgpack:"checking"`
}

// A report is the state of a host, as it concerns one launcher.
type report struct {
	// Host is new at each start. Name is for people.
	Host    string `msgpack:"host"`
	Name    string `msgpack:"name"`
	Release string `msgpack:"release"`
	Takes   Actors `msgpack:"takes"`
	// Started is the last order carried out. None is carried out twice, since a
	// fresh process would answer the next round without its actors' past. So any
	// order up to Started that is not Running has ended for good.
	Started uint64   `msgpack:"started"`
	Running []uint64 `msgpack:"running"`
	Exits   []exit   `msgpack:"exits"`
	Leaving bool     `msgpack:"leaving"`
}

type exit struct {
	Order uint64 `msgpack:"order"`
	Why   string `msgpack:"why"`
	// Refused says that the bus has turned the process down for good.
	Refused bool `msgpack:"refused"`
}

// orders list all the processes that a launcher wants of a host, oldest first.
type orders struct {
	Caller string `msgpack:"caller"`
	// Revision rises with each change, so that an overtaken list is known.
	Revision uint64  `msgpack:"revision"`
	Orders   []order `msgpack:"orders"`
}

type order struct {
	Number     uint64          `msgpack:"number"`
	Assignment pool.Assignment `msgpack:"assignment"`
}
