package classify

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

func byAgreement(name string, tasks int) *protocol.TaskBatch {
	m := newBatch(name, protocol.AllResults, tasks)
	m.Method.Parts.Agreement = true
	return m
}

func TestAgreementStandsInForFingerprints(t *testing.T) {
	for _, sites := range [][]string{{"a1", "a2", "b1", "b2"}, {"a1:p", "a2:q", "b1:r", "b2:s"}} {
		g := newGrid(t, nil, sites...)
		g.expect(g.run(byAgreement("first", 40)), 40, "a1", "a2", "b1", "b2")
		g.expect(g.run(byAgreement("second", 40)), 40, "a1 a2", "b1 b2")
		equal(t, "why", last[*protocol.Classified](g).Pairs[0].Why, whyAgreement)
		g.expect(g.run(newBatch("without", protocol.AllResults, 40)), 40, "a1", "a2", "b1", "b2")
	}
}

func TestAgreementSaysNothingUntilSitesHaveDiffered(t *testing.T) {
	g := newGrid(t, nil, "a1", "a2")
	g.run(byAgreement("first", 40))
	g.expect(g.run(byAgreement("second", 40)), 40, "a1", "a2")
}

func TestOneRareDifferenceKeepsAllSitesApart(t *testing.T) {
	g := newGrid(t, nil, "a1", "a2", "b1", "b2")
	g.compute = func(site string, task protocol.JobID) string {
		if site == "b2" && task == protocol.NewJobID("first", "7") {
			return "another"
		}
		return byLetter(site, task)
	}
	g.run(byAgreement("first", 40))
	g.expect(g.run(byAgreement("second", 40)), 40, "a1", "a2", "b1", "b2")
}

func TestTheAuditPartsSitesThatAgreedBefore(t *testing.T) {
	g := newGrid(t, nil, "a1", "a2", "b1")
	g.compute = func(site string, task protocol.JobID) string {
		if strings.HasPrefix(string(task), "second") {
			return site
		}
		return byLetter(site, task)
	}
	g.run(byAgreement("first", 40))
	g.expect(g.run(byAgreement("second", 40)), 40, "a1", "a2", "b1")
	if told[*protocol.Doubted](g) == nil {
		t.Error("no result was put in doubt, so the sites never shared a class")
	}
}

func TestConvincingAgreementIsTheLeastThatConvinces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := &question{}
		q.Parts.Agreement = true
		for i := range rapid.IntRange(2, 5).Draw(t, "sites") {
			q.sites = append(q.sites, &site{SiteInfo: protocol.SiteInfo{Name: strconv.Itoa(i)}, index: i})
		}
		a := new(application)
		a.cover(q.sites)
		for pair := range pairsOf(q.sites) {
			c := a.pair(pair[0], pair[1])
			c.shared = rapid.IntRange(0, 200).Draw(t, "shared")
			if rapid.Bool().Draw(t, "differ") {
				c.accidents = c.shared - rapid.IntRange(0, c.shared).Draw(t, "agreed")
			}
		}
		convincing := a.convincingAgreement(q)
		for pair := range pairsOf(q.sites) {
			agreeing := a.pair(pair[0], pair[1])
			luck := math.Inf(-1)
			for other := range pairsOf(q.sites) {
				c := a.pair(other[0], other[1])
				if c.accidents > 0 {
					luck = max(luck, evidence{unseen: agreeing.shared, accidents: c.accidents, shared: c.shared}.p())
				}
			}
			want := luck >= 0 && luck < coincidence
			if agreeing.accidents == 0 && (agreeing.shared >= convincing) != want {
				t.Fatalf("%d tasks convince, and %d agree by luck with probability %v", convincing, agreeing.shared, luck)
			}
		}
	})
}
