package option

import (
	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
)

// Bus names an existing bus, and the credentials for it.
type Bus struct{ server.BusOptions }

// Register adds the flags to a command.
func (f *Bus) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Address, "bus", "", "a NATS server or cluster in place of the embedded one: `URL`s with commas, or @FILE")
	flags.StringVar(&f.Creds, "bus-creds", "", "a NATS credentials `file`")
	flags.StringVar(&f.NKey, "bus-nkey", "", "a `file` with the seed of a NATS user's key")
	flags.StringVar(&f.CA, "bus-ca", "", "a PEM `file` of the authorities that sign the bus's certificate")
	flags.StringVar(&f.Cert, "bus-cert", "", "a PEM `file` with our certificate for the bus")
	flags.StringVar(&f.Key, "bus-key", "", "a PEM `file` with that certificate's key")
	flags.BoolVar(&f.HandshakeFirst, "bus-handshake-first", false, "begin with TLS, for a server that has handshake_first")
	cmd.MarkFlagsRequiredTogether("bus-cert", "bus-key")
}

// Parse returns the zero Endpoint if no bus is named.
func (f *Bus) Parse() (bus.Endpoint, error) { return f.Endpoint() }
