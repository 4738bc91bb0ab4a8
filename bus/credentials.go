package bus

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net/netip"
	"net/url"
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
		options = append(options, nats.UserCredentialBytes([]byte(e.Creds)))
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
	return options, nil
}

// secure reports whether every connection will use TLS.
func (e Endpoint) secure() bool {
	return e.Pin != "" || e.CA != "" || e.Cert != "" || strings.Contains(e.URL, "tls://") || strings.Contains(e.URL, "wss://")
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
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(e.CA)) {
			return nil, errors.New("the authority's file holds no PEM certificate")
		}
	}
	if e.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(e.Cert), []byte(e.Key))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (e Endpoint) checkPin(state tls.ConnectionState) error {
	if sum := sha256.Sum256(state.PeerCertificates[0].Raw); hex.EncodeToString(sum[:]) != e.Pin {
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
