package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

func TestUsersRankByTheirAccountsFirst(t *testing.T) {
	cluster := &standin.Cluster{
		Config: []standin.Setting{{Key: "PriorityType", Value: "priority/multifactor"}},
		Accounting: protocol.Accounting{
			Accounts: []protocol.Account{{Name: "large", Shares: 3}, {Name: "small", Shares: 1}},
			Members: []protocol.Member{
				{User: "a", Account: "large", Shares: 1}, {User: "b", Account: "large", Shares: 1},
				{User: "c", Account: "small", Shares: 1}, {User: "d", Account: "small", Shares: 1},
			},
		},
	}
	for _, c := range []struct {
		usage [4]float64
		want  string
	}{
		{[4]float64{0, 0, 0, 0}, "a 1, b 1, c 1, d 1"},
		{[4]float64{50, 0, 0, 0}, "a 0.25, b 0.5, c 1, d 1"},
		// d has used nothing, but small has had more than its quarter.
		{[4]float64{40, 20, 40, 0}, "a 0.75, b 1, c 0.25, d 0.5"},
		// The accounts are level, and so their users are compared with each other.
		{[4]float64{45, 30, 20, 5}, "a 0.5, b 0.75, c 0.25, d 1"},
	} {
		cluster.Usage = nil
		for i, m := range cluster.Accounting.Members {
			cluster.Usage = append(cluster.Usage, standin.Usage{User: m.User, Account: m.Account, CPUSeconds: c.usage[i]})
		}
		var factors []string
		for _, s := range shares(cluster) {
			if s.user != "" {
				factors = append(factors, fmt.Sprint(s.user, " ", s.factor))
			}
		}
		if got := strings.Join(factors, ", "); got != c.want {
			t.Errorf("with the usage %v the factors are %s, and should be %s", c.usage, got, c.want)
		}
	}
}
