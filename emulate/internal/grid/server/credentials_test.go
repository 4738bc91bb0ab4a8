package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

// An identity is a certificate for 127.0.0.1 and its key, also as PEM files.
type identity struct {
	tls.Certificate
	cert, key string
}

// newIdentity returns one that an authority has signed, or for nil an authority.
func newIdentity(t *testing.T, name string, authority *identity) *identity {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: authority == nil, BasicConstraintsValid: true,
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: private}
	if authority != nil {
		signer = authority.Certificate
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, public, signer.PrivateKey)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	write := func(file, kind string, der []byte) string {
		return gridtest.Write(t, file, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	id := &identity{cert: write(name+".pem", "CERTIFICATE", cert), key: write(name+".key", "PRIVATE KEY", key)}
	id.Certificate, err = tls.LoadX509KeyPair(id.cert, id.key)
	must(t, err)
	return id
}

// withTLS returns the options of a server that the authority vouches for.
func withTLS(t *testing.T, authority *identity, clients tls.ClientAuthType) *natsserver.Options {
	config := &tls.Config{
		Certificates: []tls.Certificate{newIdentity(t, "server", authority).Certificate}, ClientAuth: clients, ClientCAs: x509.NewCertPool(),
	}
	config.ClientCAs.AddCert(authority.Leaf)
	return &natsserver.Options{TLSConfig: config, TLSVerify: clients == tls.RequireAndVerifyClientCert, TLSTimeout: 60}
}

// withOperator has a server trust a new operator. It returns the credentials file
// of a user who has only the subjects that docs/grid-reference.md lists.
func withOperator(t *testing.T, o *natsserver.Options) string {
	return gridtest.Write(t, "grid.creds", newOperator(t, o)(0))
}

// newOperator returns a maker of that user's credentials, which expire at a Unix time, or never for 0.
func newOperator(t *testing.T, o *natsserver.Options) (issue func(expires int64) string) {
	newKey := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		must(t, err)
		public, err := pair.PublicKey()
		must(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		text, err := claims.Encode(by)
		must(t, err)
		return text
	}
	operator, operatorID := newKey(nkeys.PrefixByteOperator)
	_, systemID := newKey(nkeys.PrefixByteAccount)
	account, accountID := newKey(nkeys.PrefixByteAccount)
	user, userID := newKey(nkeys.PrefixByteUser)

	limits := jwt.NewAccountClaims(accountID)
	limits.Limits.DiskStorage, limits.Limits.Streams, limits.Limits.Consumer = jwt.NoLimit, 2, jwt.NoLimit
	o.TrustedKeys, o.SystemAccount, o.AccountResolver = []string{operatorID}, systemID, new(natsserver.MemAccResolver)
	must(t, o.AccountResolver.Store(systemID, sign(jwt.NewAccountClaims(systemID), operator)))
	must(t, o.AccountResolver.Store(accountID, sign(limits, operator)))

	rights := jwt.NewUserClaims(userID)
	rights.Pub.Allow.Add("gridstage.>", "gridstage-ledger.>", "$JS.>", "$O.>")
	rights.Sub.Allow.Add("gridstage.>", "_INBOX.>")
	seed, err := user.Seed()
	must(t, err)
	return func(expires int64) string {
		rights.Expires = expires
		creds, err := jwt.FormatUserConfig(sign(rights, account), seed)
		must(t, err)
		return string(creds)
	}
}

// useBus has a standing grid and a plain run work on a bus.
func useBus(t *testing.T, flags ...string) *testGrid {
	g := newGrid(t, flags...)
	g.worker(g.token(token.Worker, "lab"))
	id := g.submit(script("seq 100000"))[0]
	g.expect(id, protocol.Succeeded, 1)
	g.restart()
	if lines := strings.Count(g.stdout(id), "\n"); lines != 100000 {
		t.Errorf("the job printed %d lines", lines)
	}
	if got := g.run("prune", "--older-than", "0"); !strings.HasPrefix(got, "removed 1 job") {
		t.Errorf("prune said %q", got)
	}
	g.write("run.yaml", "{platform: {sites: [{name: a, nodes: 1}]}, jobs: [{id: A, runtime: 1}]}")
	g.run(append([]string{"run", "run.yaml", "--no-report", "--out", "out"}, flags...)...)
	return g
}

func (g *testGrid) upFails(status int, why string, flags ...string) {
	g.Helper()
	_, stderr, got := g.try(append([]string{"up", "s.yaml", "--dir", "new"}, flags...)...)
	if got != status || !strings.Contains(stderr, why) {
		g.Errorf("up %q: status %d, %s", flags, got, stderr)
	}
}

func TestABusWithAnAuthorityAndCredentials(t *testing.T) {
	t.Parallel()
	ca := newIdentity(t, "ca", nil)
	o := withTLS(t, ca, tls.NoClientCert)
	creds := "--bus-creds=" + withOperator(t, o)
	url, trust := "--bus="+startServer(t, o).ClientURL(), "--bus-ca="+ca.cert
	g := useBus(t, url, trust, creds)
	g.upFails(1, "certificate", url, creds, "--bus-ca", newIdentity(t, "other", nil).cert)
	g.upFails(1, "Authorization", url, trust, "--bus-creds", withOperator(t, new(natsserver.Options)))
}

func TestABusThatAsksOnlyForACertificate(t *testing.T) {
	t.Parallel()
	ca := newIdentity(t, "ca", nil)
	client := newIdentity(t, "client", ca)
	trust, cert, key := "--bus-ca="+ca.cert, "--bus-cert="+client.cert, "--bus-key="+client.key
	url := "--bus=" + startServer(t, withTLS(t, ca, tls.RequireAndVerifyClientCert)).ClientURL()
	g := useBus(t, url, trust, cert, key)
	g.upFails(1, "connect to the bus", url, trust)
	// A certificate that the server does not ask for keeps nobody out.
	g.upFails(2, "lets anyone in", "--bus", startServer(t, withTLS(t, ca, tls.NoClientCert)).ClientURL(), trust, cert, key)
}

func TestABusThatShakesHandsFirst(t *testing.T) {
	t.Parallel()
	ca := newIdentity(t, "ca", nil)
	o := withTLS(t, ca, tls.NoClientCert)
	o.TLSHandshakeFirst = true
	creds := "--bus-creds=" + withOperator(t, o)
	url, trust := "--bus="+startServer(t, o).ClientURL(), "--bus-ca="+ca.cert
	g := useBus(t, url, trust, creds, "--bus-handshake-first")
	g.upFails(1, "give --bus-handshake-first", url, trust, creds)
}

func TestRenewedCredentialsAreReadAndExpiredOnesEndTheGrid(t *testing.T) {
	t.Parallel()
	o := new(natsserver.Options)
	issue := newOperator(t, o)
	s := startServer(t, o)
	creds := gridtest.Write(t, "grid.creds", issue(0))
	flags := []string{"--bus", s.ClientURL(), "--bus-creds", creds}
	g := newGrid(t, flags...)
	g.worker(g.token(token.Worker, "lab"))
	host := g.start(append([]string{"host"}, flags...)...)
	g.until("the host is on the bus", func() bool { return strings.Contains(host.log(), "is on the bus") })
	// shorten has everyone log in again, with credentials that soon expire.
	shorten := func() (expiry time.Time) {
		expiry = time.Now().Add(4 * time.Second)
		must(t, os.WriteFile(creds, []byte(issue(expiry.Unix())), 0o600))
		connections, err := s.Connz(nil)
		must(t, err)
		for _, c := range connections.Conns {
			_ = s.DisconnectClientByID(c.Cid) // it may have gone already
		}
		return expiry
	}

	expiry := shorten()
	g.until("it is time to renew them", func() bool { return time.Until(expiry) < 3*time.Second })
	must(t, os.WriteFile(creds, []byte(issue(0)), 0o600))
	g.until("the short credentials have expired", func() bool { return time.Since(expiry) > time.Second })
	g.expect(g.submit(script("true"))[0], protocol.Succeeded, 1)

	shorten()
	for _, p := range []*process{g.up, host} {
		g.until("the process has given up", func() bool { return strings.Contains(p.log(), "has refused us") })
		if p.exitCode() != 1 || !strings.Contains(p.log(), "the credentials expired at") {
			t.Errorf("it said %s", p.log())
		}
	}
	g.upFails(1, "the credentials expired at", flags...)
}

func TestAWrongFileForTheBusIsNamed(t *testing.T) {
	a, b, empty := newIdentity(t, "a", nil), newIdentity(t, "b", nil), gridtest.Write(t, "empty", "")
	for o, file := range map[server.BusOptions]string{
		{CA: empty}: empty, {CA: a.key}: a.key, {Creds: a.cert}: a.cert, {NKey: a.key}: a.key,
		{Cert: a.key, Key: a.cert}: a.key, {Cert: a.cert, Key: b.key}: b.key,
	} {
		o.Address = "127.0.0.1"
		if _, err := o.Endpoint(); !badinput.Is(err) || !strings.HasPrefix(err.Error(), file+": ") {
			t.Errorf("%+v: %v", o, err)
		}
	}
}
