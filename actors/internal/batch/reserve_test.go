package batch_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

// No job outstays its walltime and no node fails, so a reservation that was accepted is owed
// its nodes. The batch system checks each plan besides, and every job must end.
func TestEveryPolicyKeepsAdvanceReservations(t *testing.T) {
	for _, name := range []string{"fcfs", "easy", "conservative", "slurm"} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			config := drawOrderedSite(r)
			config.Policy, config.Order = name, []string{"", "shortest-first", "multifactor"}[r.IntN(3)]
			if r.IntN(3) == 0 {
				config = &protocol.BatchConfig{Site: "a", Nodes: config.Nodes, Policy: name, ByNodes: r.IntN(2) == 0}
			}
			s := newSite(t, config)
			s.listen = func(msg protocol.Message) {
				if m, ok := msg.(*protocol.Refused); ok && strings.Contains(m.Why, "reserved nodes were idle") {
					t.Fatalf("at %v the reservation of %s is broken: %s", s.now, m.Job, m.Why)
				}
			}
			minutes := func(most int) protocol.Duration { return protocol.Duration(1+r.IntN(most)) * protocol.Minute }
			jobs := drawRankedJobs(r, config, 30)
			for i := range jobs {
				jobs[i].Submit = protocol.Time(minutes(200))
				s.SendAt(jobs[i].Submit, s.Self(), &protocol.Submit{Jobs: jobs[i : i+1]})
			}
			for i := range 4 {
				id, at := protocol.JobID(fmt.Sprint("grid", i)), protocol.Time(minutes(300))
				from := at.Add(minutes(200))
				claim := &protocol.Claim{Job: id, Nodes: 1 + r.IntN(6), From: from, Until: from.Add(minutes(60))}
				s.SendAt(at, s.Self(), claim)
				s.SendAt(claim.Until, s.Self(), &protocol.Release{Job: id, All: true})
				s.SendAt(at, s.Self(), &protocol.Cancel{Job: jobs[r.IntN(len(jobs))].ID})
			}
			s.playAll()
		}))
	}
}
