package option_test

import (
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/cli/option"
)

func TestCheckHostPort(t *testing.T) {
	for address, sound := range map[string]bool{
		"": true, "a:1": true, "[::1]:65535": true, "a:": true,
		"a": false, "a:http": false, "a:65536": false, "a:-1": false, "a b:1": false,
	} {
		if err := option.CheckHostPort("--address", address); (err == nil) != sound {
			t.Errorf("%q: %v", address, err)
		}
	}
}
