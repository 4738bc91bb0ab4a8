package slurmconf_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

func TestHostListIsTheInverseOfHosts(t *testing.T) {
	if got := slurmconf.HostList([]string{"n08", "n09", "n10", "n12", "g9", "g10", "head"}); got != "n[08-10,12],g[9-10],head" {
		t.Errorf("got %s", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.StringMatching(`(a|b1-)0?[0189]{0,2}(00000000000)?`)).Draw(t, "names")
		list := slurmconf.HostList(names)
		if again, err := slurmconf.Hosts(list); err != nil || !slices.Equal(again, names) {
			t.Fatalf("%s gives %v, %v", list, again, err)
		}
	})
}
