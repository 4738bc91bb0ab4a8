package bus

import "testing"

func TestPlainTextStaysOnLoopback(t *testing.T) {
	for _, c := range []struct {
		endpoint Endpoint
		address  string
		allowed  bool
	}{
		{Endpoint{URL: "nats://localhost"}, "127.0.0.1:4222", true},
		{Endpoint{URL: "nats://localhost"}, "[::1]:4222", true},
		{Endpoint{URL: "nats://localhost"}, "192.0.2.1:4222", false},
		{Endpoint{URL: "tls://localhost"}, "192.0.2.1:4222", true},
		{Endpoint{URL: "nats://localhost", Pin: "00"}, "192.0.2.1:4222", true},
	} {
		if err := c.endpoint.guard("tcp", c.address, nil); (err == nil) != c.allowed {
			t.Errorf("%v to %s: %v", c.endpoint, c.address, err)
		}
	}
}
