package gridcmd

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/cli/connect"
	"github.com/gridstage/gridstage/emulate/internal/cli/option"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// Token returns the token command.
func Token() *cobra.Command {
	var site, user, revoke, address string
	var expires option.WallTime
	var host, list bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print a new token for a user or a worker, or revoke one",
		Long: "Print a new token: a worker's with --site, and else a user's. A token holds the grid's address and its " +
			"certificate's hash, and is a secret. Whoever has a user's token can run anything on the workers, as their user.",
		Example: "  gridstage token --grid grid --site lab > lab.token\n  gridstage token --grid grid --revoke @lab.token",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&site, "site", "", "the real site whose workers join with the token, by its `name`")
	flags.StringVar(&user, "user", "", "confine a user's token to the jobs of this `name`")
	flags.Var(&expires, "expires", "let a user's token expire after this long (default: never)")
	flags.BoolVar(&host, "host", false, "print a token for a machine that hosts actors")
	flags.StringVar(&address, "address", "", "the `HOST:PORT` at which the token's bearer reaches the grid, if it is not the advertised one")
	flags.BoolVar(&list, "list", false, "list the tokens that are good, without their secrets")
	flags.StringVar(&revoke, "revoke", "", "revoke a `token`, given whole, as @FILE or by its id, and all that were made with it")
	cmd.MarkFlagsMutuallyExclusive("site", "host", "list", "revoke")
	cmd.MarkFlagsMutuallyExclusive("user", "site", "host", "list", "revoke")
	cmd.MarkFlagsMutuallyExclusive("expires", "site", "host", "list", "revoke")
	cmd.MarkFlagsMutuallyExclusive("address", "list", "revoke")
	return connect.OnGrid(cmd, func(conn connect.Connection, _ []string) error {
		switch {
		case list:
			return listTokens(conn)
		case flags.Changed("revoke"):
			return revokeToken(conn, revoke)
		case host:
			return printToken(conn, api.Grant{Role: token.Host}, address)
		case flags.Changed("site"):
			return printToken(conn, api.Grant{Role: token.Worker, Site: site}, address)
		case flags.Changed("user") && user == "":
			return badinput.Errorf("--user", 0, "the name is empty; leave the flag out for a token that reaches all jobs")
		case flags.Changed("expires") && expires == 0:
			return badinput.Errorf("--expires", 0, "the token would expire at once; leave the flag out for one that never does")
		}
		grant := api.Grant{Role: token.User, User: user}
		if expires != 0 {
			grant.Expires = time.Now().Add(time.Duration(expires) + time.Second).UTC().Format(time.RFC3339) // which cuts off the fraction
		}
		if user != "" || expires != 0 {
			if err := conn.RequireLevel(conn.Ctx, api.LevelLab, "a token's user and expiry"); err != nil {
				return err
			}
		}
		return printToken(conn, grant, address)
	})
}

func printToken(conn connect.Connection, grant api.Grant, address string) error {
	if err := option.CheckHostPort("--address", address); err != nil {
		return err
	}
	text, err := api.Issue.Call(conn.Ctx, conn.Conn, &grant)
	if err != nil {
		return err
	}
	t, err := token.Parse(*text)
	if err != nil {
		return err
	}
	if address != "" {
		t.Endpoint.URL = "tls://" + address
	}
	terminal.Say(conn.Out, "%s", t.Text())
	return nil
}

func listTokens(conn connect.Connection) error {
	grants, err := api.Grants.Call(conn.Ctx, conn.Conn, &api.None{})
	if err != nil {
		return err
	}
	table := terminal.NewColumns(conn.Out, "ID", "ROLE", "SITE", "ISSUED", "BY", "USER", "EXPIRES")
	for _, g := range *grants {
		table.Row(g.ID, string(g.Role), cmp.Or(g.Site, "-"), g.Issued, cmp.Or(g.Parent, "--write-token "+g.Label), cmp.Or(g.User, "-"), cmp.Or(g.Expires, "never"))
	}
	return table.Flush()
}

func revokeToken(conn connect.Connection, id string) error {
	if token.Is(id) {
		t, err := token.Parse(id)
		if err != nil {
			return err
		}
		id = t.ID
	}
	revoked, err := api.Revoke.Call(conn.Ctx, conn.Conn, &id)
	if errors.Is(err, api.ErrRefused) && id == conn.Conn.Token.ID {
		// Our connection went with the token, before the answer could come.
		terminal.Say(conn.Out, "revoked %v, and all that were made with it", conn.Conn.Token)
		return nil
	} else if err != nil {
		return err
	}
	for _, g := range *revoked {
		terminal.Say(conn.Out, "revoked the %s token %s", g.Role, g.ID)
	}
	return nil
}
