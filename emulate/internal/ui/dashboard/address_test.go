package dashboard

import "testing"

func TestLoopbackIsTheDefault(t *testing.T) {
	for address, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":8080": "127.0.0.1:8080", "0.0.0.0:80": "0.0.0.0:80", "[::1]:80": "[::1]:80",
	} {
		if got, err := onLoopback(address); got != want || err != nil {
			t.Errorf("%s means %s, %v; want %s", address, got, err, want)
		}
	}
}
