package bus

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"
)

func embed(t *testing.T) *Server {
	t.Helper()
	s, err := Embed()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestTheEmbeddedServerCarriesEverySize(t *testing.T) {
	s := embed(t)
	inside, err := s.Connect("inside")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(inside.Close)
	outside, err := Connect(s.Endpoint(), "outside")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(outside.Close)
	serveNumbered(t, outside, "sizes")
	peer := dialPeer(t, inside, "sizes")
	for i, size := range []int{0, 1, 500, 32<<10 - 60, 32 << 10, 1 << 20, 20 << 20} {
		callNumbered(t, peer, i+1, size)
	}
}

func TestTheEmbeddedServerAsksForItsSecret(t *testing.T) {
	if _, err := Connect(Endpoint{URL: embed(t).Endpoint().URL}, "stranger"); err == nil || !strings.Contains(err.Error(), "Authorization") {
		t.Errorf("got %v", err)
	}
}

func TestClosingTheServerHangsUp(t *testing.T) {
	s := embed(t)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client := newSocket(conn)
	defer func() { _ = client.Close() }()
	greeting := make([]byte, 4)
	if _, err := io.ReadFull(client, greeting); err != nil || !bytes.Equal(greeting, []byte("INFO")) {
		t.Fatalf("got %q, %v", greeting, err)
	}
	s.Close()
	if _, err := io.ReadAll(client); err != nil {
		t.Error(err)
	}
}

func TestAnEndpointPrintsNoCredentials(t *testing.T) {
	for url, want := range map[string]string{
		"nats://a:4222":                      "nats://a:4222",
		"tls://me:p/s@w@a:1,tls://token@b:2": "tls://a:1,tls://b:2",
		"me:secret@a":                        "a",
	} {
		if got := (Endpoint{URL: url}).String(); got != want {
			t.Errorf("%s prints as %s, want %s", url, got, want)
		}
	}
}
