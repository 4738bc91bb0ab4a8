package bus

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// options returns the endpoint's credentials as nats.go takes them.
func (e Endpoint) options() (options []nats.Option, err error) {
	if e.Token != "" {
		options = append(options, nats.Token(e.Token))
	}
	if e.Creds != "" {
		options = append(options, nats.UserJWT(e.userJWT, e.sign))
	}
	if e.NKey != "" {
		pair, err := nkeys.ParseDecoratedUserNKey([]byte(e.NKey))
		if err != nil {
			return nil, err
		}
		public, err := pair.PublicKey()
		if err != nil {
			return nil, err
		}
		options = append(options, nats.Nkey(public, pair.Sign))
	}
	if e.secure() {
		config, err := e.tls()
		if err != nil {
			return nil, err
		}
		options = append(options, nats.Secure(config))
	}
	if e.HandshakeFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	return options, nil
}

// Renewed returns e with what its files hold now. A file that is missing or half
// written, as it may be while it is replaced, changes nothing.
func (e Endpoint) Renewed() Endpoint {
	creds, _ := os.ReadFile(e.CredsFile)
	if _, err := nkeys.ParseDecoratedUserNKey(creds); err == nil {
		e.Creds = string(creds)
	}
	cert, _ := os.ReadFile(e.CertFile)
	key, _ := os.ReadFile(e.KeyFile)
	if _, err := tls.X509KeyPair(cert, key); err == nil {
		e.Cert, e.Key = string(cert), string(key)
	}
	return e
}

func (e Endpoint) userJWT() (string, error) {
	return nkeys.ParseDecoratedJWT([]byte(e.Renewed().Creds))
}

func (e Endpoint) sign(nonce []byte) ([]byte, error) {
	pair, err := nkeys.ParseDecoratedUserNKey([]byte(e.Renewed().Creds))
	if err != nil {
		return nil, err
	}
	defer pair.Wipe()
	return pair.Sign(nonce)
}

func (e Endpoint) certificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	e = e.Renewed()
	pair, err := tls.X509KeyPair([]byte(e.Cert), []byte(e.Key))
	return &pair, err
}

// secure reports whether every connection will use TLS.
func (e Endpoint) secure() bool {
	return e.HandshakeFirst || e.Pin != "" || e.CA != "" || e.Cert != "" ||
		strings.Contains(e.URL, "tls://") || strings.Contains(e.URL, "wss://")
}

// guard keeps plain text on this machine. A look at the URL would not do, since a
// server names the others of its cluster.
func (e Endpoint) guard(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); !e.secure() && (err != nil || !to.Addr().IsLoopback()) {
		return errors.New("beyond loopback the bus needs TLS; give its URL as tls://")
	}
	return nil
}

func (e Endpoint) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if e.Pin != "" {
		// The pin replaces the check of names and authorities.
		config.InsecureSkipVerify, config.VerifyConnection = true, e.checkPin
	}
	if e.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(e.CA)) {
			return nil, errors.New("the authority's file holds no PEM certificate")
		}
	}
	if e.Cert != "" {
		if _, err := e.certificate(nil); err != nil {
			return nil, err
		}
		config.GetClientCertificate = e.certificate
	}
	return config, nil
}

func (e Endpoint) checkPin(state tls.ConnectionState) error {
	sum := sha256.Sum256(state.PeerCertificates[0].Raw)
	if hex.EncodeToString(sum[:]) != e.Pin {
		return &tls.CertificateVerificationError{
			UnverifiedCertificates: state.PeerCertificates,
			Err:                    errors.New("it is not the one that the token pins"),
		}
	}
	return nil
}

// withoutURL replaces the error of a malformed URL, which quotes its password.
func withoutURL(err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return errors.New("the URL is malformed")
	}
	return err
}
