package busserver

import (
	"strconv"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

func TestTokensHaveTheAdvertisedAddresses(t *testing.T) {
	for advertise, want := range map[string]string{
		"":                     "tls://127.0.0.1:7",
		"a.example":            "tls://a.example:7",
		"a.example:1, my_box,": "tls://a.example:1,tls://my_box:7",
		"::1,[::1],[::1]:2":    "tls://[::1]:7,tls://[::1]:7,tls://[::1]:2",
	} {
		local, public := urls("127.0.0.1", "7", advertise)
		if err := checkAdvertised(advertise); err != nil || local != "tls://127.0.0.1:7" || public != want {
			t.Errorf("%q gives %s and %s (%v), want %s", advertise, local, public, err, want)
		}
	}
}

func TestAnAddressThatNobodyCouldDialIsRefused(t *testing.T) {
	for _, address := range []string{"tls://a:1", "tls://a", "a:http", "a:", "a:0", "a:65536", "a b", "a:1/path", "me@a", "a:1:2"} {
		err := checkAdvertised("sound:1," + address)
		if !badinput.Is(err) || !strings.Contains(err.Error(), strconv.Quote(address)) {
			t.Errorf("%q gives %v", address, err)
		}
	}
}
