package busserver

import (
	"crypto/x509"
	"encoding/pem"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// listenersAccount carries nothing but what an Outlet publishes.
const listenersAccount = "listeners"

// MessagesPrefix begins all the subjects that a listener may subscribe to.
const MessagesPrefix = "messages."

func listenerPermissions() *server.Permissions {
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Deny: []string{">"}},
		Subscribe: &server.SubjectPermission{Allow: []string{MessagesPrefix + ">"}},
	}
}

// An Outlet publishes to listeners. It is closed with its server.
type Outlet struct {
	account *server.Account
	conn    *nats.Conn
}

// OpenOutlet returns the server's one Outlet.
func (s *Server) OpenOutlet() (*Outlet, error) {
	conn, err := s.connect(listenersAccount)
	if err != nil {
		return nil, err
	}
	s.connsMu.Lock()
	defer s.connsMu.Unlock()
	s.conns[listenersAccount] = conn
	account, _ := s.nats.LookupOrRegisterAccount(listenersAccount)
	return &Outlet{account, conn}, nil
}

// HasListeners reports whether any is connected.
func (o *Outlet) HasListeners() bool { return o.account.NumLocalConnections() > 1 }

// Wanted reports whether a listener has subscribed to a subject.
func (o *Outlet) Wanted(subject string) bool { return o.account.SubscriptionInterest(subject) }

// Publish may wait for a listener that is slow.
func (o *Outlet) Publish(subject string, data []byte) error { return o.conn.Publish(subject, data) }

// Certificate returns the one that the server shows. It is no secret.
func (s *Server) Certificate() (*api.Certificate, error) {
	parsed, err := x509.ParseCertificate(s.secrets.Certificate)
	if err != nil {
		return nil, err
	}
	return &api.Certificate{
		PEM:            pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: parsed.Raw}),
		NamesLocalhost: parsed.VerifyHostname("localhost") == nil,
	}, nil
}
