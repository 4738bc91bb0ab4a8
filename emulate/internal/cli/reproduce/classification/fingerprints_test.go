package main

import (
	"strconv"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

const withAgreement = "classify.parts=[replication, fingerprints, upgrades, review, repeats, partition, agreement]"

func TestFaultsGoToTheirFractionsOfTheSites(t *testing.T) {
	s := gridtest.Load(t, "variability", "classify.fingerprints={wrong: 0.1, too_fine: 0.2, missing: 0.3}")
	domains := map[string]bool{}
	for _, site := range s.Sites {
		domains[site.Domain] = true
	}
	kinds := map[string]int{}
	for _, site := range s.Sites {
		switch {
		case site.Fingerprint == site.Domain:
			kinds["true"]++
		case site.Fingerprint == "":
			kinds["missing"]++
		case domains[site.Fingerprint]:
			kinds["wrong"]++
		case site.Fingerprint == site.Domain+"/"+site.Name:
			kinds["too fine"]++
		}
	}
	equal(t, "fingerprints", kinds, map[string]int{"true": 16, "wrong": 4, "too fine": 8, "missing": 12})
}

func TestAgreementFindsTheCitiesWithoutFingerprints(t *testing.T) {
	for _, fault := range []string{"missing", "too_fine"} {
		sets := []string{informed, "classify.iterations=2", "classify.fingerprints." + fault + "=1"}
		equal(t, "classes without", summarize(t, sets...).MeanClasses, 40)
		c := summarize(t, append(sets, withAgreement)...)
		equal(t, "classes and unnoticed accidents", []any{c.MeanClasses, c.UnnoticedAccidents}, []any{(40 + 9) / 2.0, 0})
	}
}

func TestAgreementDoesNotJoinCitiesThatSeldomDiffer(t *testing.T) {
	for seed := range 3 {
		c := summarize(t, informed, withAgreement, "classify.iterations=3", "classify.fingerprints.missing=1", "classify.rho=0.003", "seed="+strconv.Itoa(seed))
		equal(t, "classes", c.MeanClasses, 40)
	}
}
