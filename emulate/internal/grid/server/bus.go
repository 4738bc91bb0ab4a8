package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/nats-io/nkeys"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/busserver"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// BusOptions name a bus that is not the grid's own, as the command line does.
type BusOptions struct {
	// Address is URLs with commas between, or the token of ServeBus, or @FILE of either.
	Address string
	// These are files.
	Creds, NKey, CA, Cert, Key string
	HandshakeFirst             bool
}

// Endpoint reads the files. Beyond loopback, the endpoint insists on TLS.
func (o BusOptions) Endpoint() (e bus.Endpoint, err error) {
	text, err := token.Read(o.Address)
	hasFlags := o != BusOptions{Address: o.Address}
	switch {
	case err != nil:
		return e, err
	case token.Is(text) && hasFlags:
		return e, badinput.Errorf("--bus", 0, "a token holds all that its bus needs; leave out the other --bus flags")
	case token.Is(text):
		t, err := token.Parse(o.Address)
		if err == nil && t.Role != token.Bus {
			err = badinput.Errorf("--bus", 0, "this is %s token; give the one that gridstage bus writes", t.Role.Whose())
		}
		return t.Endpoint, err
	case text == "" && o != BusOptions{}:
		return e, badinput.Errorf("--bus", 0, "give the URL of a NATS server")
	case text == "":
		return e, nil
	}
	if e.URL, err = secureURLs(text); err != nil {
		return e, err
	}
	e.HandshakeFirst, e.CredsFile, e.CertFile, e.KeyFile = o.HandshakeFirst, o.Creds, o.Cert, o.Key
	return e, o.readFiles(&e)
}

// readFiles checks each file as it reads it, while its name is still known.
func (o BusOptions) readFiles(e *bus.Endpoint) error {
	hasSeed := func(data []byte) bool {
		_, err := nkeys.ParseDecoratedUserNKey(data)
		return err == nil
	}
	hasJWT := func(data []byte) bool { return bytes.Contains(data, []byte("JWT--")) && hasSeed(data) }
	hasCertificate := func(data []byte) bool { return x509.NewCertPool().AppendCertsFromPEM(data) }
	fitsCertificate := func(data []byte) bool {
		_, err := tls.X509KeyPair([]byte(e.Cert), data)
		return err == nil
	}
	for _, file := range []struct {
		path    string
		content *string
		sound   func([]byte) bool
		want    string
	}{
		{o.Creds, &e.Creds, hasJWT, "--bus-creds takes a user's JWT and seed, as nsc generate creds writes them"},
		{o.NKey, &e.NKey, hasSeed, "--bus-nkey takes a user's seed, which begins with SU"},
		{o.CA, &e.CA, hasCertificate, "--bus-ca takes certificates in PEM"},
		{o.Cert, &e.Cert, hasCertificate, "--bus-cert takes a certificate in PEM"},
		{o.Key, &e.Key, fitsCertificate, "--bus-key takes the key of --bus-cert, in PEM and not encrypted"},
	} {
		if file.path == "" {
			continue
		}
		data, err := os.ReadFile(file.path)
		if err != nil {
			return badinput.Wrap(err)
		}
		if !file.sound(data) {
			return badinput.Errorf(file.path, 0, "this is not the right file; %s", file.want)
		}
		*file.content = string(data)
	}
	return nil
}

func secureURLs(list string) (string, error) {
	urls := strings.Split(list, ",")
	for i, text := range urls {
		text = strings.TrimSpace(text)
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" {
			return "", badinput.Errorf("--bus", 0, "URL %d is malformed; give one such as tls://user:password@host:4222", i+1)
		}
		if !IsLoopback(u.Hostname()) {
			u.Scheme = cmp.Or(map[string]string{"nats": "tls", "ws": "wss"}[u.Scheme], u.Scheme)
		}
		urls[i] = u.String()
	}
	return strings.Join(urls, ","), nil
}

// IsLoopback reports whether only this machine can reach a host.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (g *grid) roundsEndpoint() bus.Endpoint {
	if g.Bus.URL != "" {
		return g.Bus
	}
	return g.access.Own(token.Host).Endpoint
}

// connect returns a connection for the ledger and one for the actors, so that a
// large file does not hold a round up.
func (g *grid) connect() (store, rounds *bus.Conn, err error) {
	if g.Bus.URL == "" {
		store, err = bus.Connect(g.access.Own(token.Bus).Endpoint, "ledger")
	} else if store, err = bus.Connect(g.Bus, "ledger"); err == nil && !store.NATS().AuthRequired() && !needsCertificate(g.Bus) {
		store.Close()
		err = badinput.Errorf("--bus", 0, "the server at %s lets anyone in, and whoever can write the ledger can run "+
			"commands on the workers; have it require credentials, for instance with nats-server --auth", g.Bus)
	}
	if err != nil {
		return nil, nil, err
	}
	if rounds, err = bus.Connect(g.roundsEndpoint(), "clock"); err != nil {
		store.Close()
		return nil, nil, err
	}
	// No epoch and no second try cures a refusal.
	for _, conn := range []*bus.Conn{store, rounds} {
		accepted, stop := conn.Watch(g.life)
		context.AfterFunc(accepted, func() {
			g.stop(context.Cause(accepted))
			stop()
		})
	}
	return store, rounds, nil
}

// needsCertificate reports whether a server that has let us in does so only with
// ours. A server does not count that as asking for credentials.
func needsCertificate(e bus.Endpoint) bool {
	if e.Cert == "" {
		return false
	}
	e.Cert, e.Key, e.CertFile, e.KeyFile = "", "", "", ""
	conn, err := bus.Connect(e, "check")
	if err == nil {
		conn.Close()
	}
	return err != nil
}

func errOtherLedger(dir string) error {
	return badinput.Errorf(dir, 0, "this grid has run before, and its ledger is not here; give the same --bus as then, or a new --dir")
}

// BusConfig says where ServeBus is. Its fields are those of busserver.Config.
type BusConfig struct {
	Dir, Listen, Advertise string
	// TokenFile gets the token that `up --bus` takes.
	TokenFile string
	Ready     func(address string)
	Log       *zap.Logger
}

// ServeBus runs a NATS server for a grid whose clock is elsewhere, until ctx ends.
func ServeBus(ctx context.Context, c BusConfig) error {
	g, err := busserver.Open(busserver.Config{Dir: c.Dir, Listen: c.Listen, Advertise: c.Advertise, Store: true, Log: c.Log})
	if err != nil {
		return err
	}
	defer g.Close()
	t, err := g.Issue(api.Grant{Role: token.Bus, Label: string(token.Bus)})
	if err != nil {
		return err
	}
	if err := writeToken(c.TokenFile, t); err != nil {
		return err
	}
	c.Ready(g.Address())
	<-ctx.Done()
	return nil
}
