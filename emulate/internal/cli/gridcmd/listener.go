package gridcmd

import (
	"net"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// Listener returns the listener command.
func Listener() *cobra.Command {
	var certificate bool
	var address string
	cmd := &cobra.Command{
		Use:   "listener",
		Short: "Print a URL with which any NATS client can read the actors' messages",
		Long: "Print the URL of a new credential that can only subscribe to messages.KIND.RECEIVER, where the grid publishes " +
			"each message as a msgpack map. The URL is a secret, and token --revoke takes its id.",
		Example: "  gridstage listener --certificate > grid.pem\n  nats --server \"$(gridstage listener)\" --tlsca grid.pem sub 'messages.start.>'",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&certificate, "certificate", false, "print the grid's certificate, which a client must trust")
	cmd.Flags().StringVar(&address, "address", "", "the `HOST:PORT` at which the client reaches the grid, if it is not the first advertised one")
	cmd.MarkFlagsMutuallyExclusive("certificate", "address")
	return connect.OnGrid(cmd, func(conn connect.Connection, _ []string) error {
		if certificate {
			return printCertificate(conn)
		}
		return printListener(conn, address)
	})
}

func printCertificate(conn connect.Connection) error {
	certificate, err := api.GetCertificate.Call(conn.Ctx, conn.Conn, &api.None{})
	if err != nil {
		return err
	}
	if !certificate.NamesLocalhost {
		terminal.Say(conn.Err, "an older release made this certificate, which names no host; have the client check no name")
	}
	_, err = conn.Out.Write(certificate.PEM)
	return err
}

func printListener(conn connect.Connection, address string) error {
	if err := option.CheckHostPort("--address", address); err != nil {
		return err
	}
	text, err := api.Listen.Call(conn.Ctx, conn.Conn, &api.None{})
	if err != nil {
		return err
	}
	t, err := token.Parse(*text)
	if err != nil {
		return err
	}
	if address == "" {
		address, _, _ = strings.Cut(strings.TrimPrefix(t.Endpoint.URL, "tls://"), ",")
	}
	if host, _, _ := net.SplitHostPort(address); host != "localhost" && host != "127.0.0.1" && host != "::1" {
		terminal.Say(conn.Err, "the grid's certificate does not name %s; have the client expect the server name localhost", host)
	}
	terminal.Say(conn.Out, "%s", &url.URL{Scheme: "tls", User: url.User(t.Endpoint.Token), Host: address})
	return nil
}
