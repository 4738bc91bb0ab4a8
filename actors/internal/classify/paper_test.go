package classify

// These tests follow section II of Glatard and Evans, "Classifications of
// computing sites to handle numerical variability". The experiments of its
// section IV are in emulate/internal/cli/reproduce/classification/paper_test.go.

import (
	"math"
	"math/big"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/protocol"
)

// equation1 is written as the paper has it, in exact fractions.
func equation1(e evidence) float64 {
	future, n, past := int64(e.unseen), int64(e.accidents), int64(e.shared)
	binomials := new(big.Rat).SetFrac(new(big.Int).Binomial(past, n), new(big.Int).Binomial(past+future, n))
	p, _ := binomials.Mul(binomials, big.NewRat(past+1, past+future+1)).Float64()
	return p
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-11*want+1e-299 }

func TestEquation1(t *testing.T) {
	for e, want := range map[evidence]float64{
		{150, 0, 0}:          0.00662251655629,
		{150, 0, 1348}:       0.899933288859,
		{150, 0, 1349}:       0.9,
		{300, 0, 299}:        0.5,
		{150, 1, 1350}:       0.810059960027,
		{150, 5, 15000}:      0.942039637684,
		{150, 75, 150}:       4.75378224809e-29,
		{1000, 3, 1_000_000}: 0.996009978045,
		{0, 7, 20}:           1,
		{1e9, 5e8, 1e9}:      0,
	} {
		if got := e.p(); !near(got, want) {
			t.Errorf("%+v: p is %v, want %v", e, got, want)
		}
	}
}

func TestEquation1IsAccurateUpToABillion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := evidence{shared: rapid.IntRange(0, 1e9).Draw(t, "N"), unseen: rapid.IntRange(0, 1e9).Draw(t, "N'")}
		e.accidents = rapid.IntRange(0, min(e.shared, 400)).Draw(t, "n")
		if got, want := e.p(), equation1(e); !near(got, want) {
			t.Fatalf("p is %v, want %v", got, want)
		}
	})
}

// Many factors close to 1 are the hardest case. The reference is the paper's
// binomials as a product, in 200 bits.
func TestEquation1WithManyAccidents(t *testing.T) {
	e := evidence{unseen: 50_000, accidents: 100_000, shared: 1e9}
	want := new(big.Float).SetPrec(200).SetInt64(1)
	for i := -1; i < e.accidents; i++ {
		want.Mul(want, big.NewFloat(float64(e.shared-i))).Quo(want, big.NewFloat(float64(e.shared+e.unseen-i)))
	}
	if want, _ := want.Float64(); !near(e.p(), want) {
		t.Errorf("p is %v, want %v", e.p(), want)
	}
}

// Equation 2 has "at least alpha", so rounding must not turn a tie away.
func TestEquation2CountsATieAsCompatible(t *testing.T) {
	if e := (evidence{150, 0, 1348}); e.reaches(e.p(), 0.9) {
		t.Errorf("%+v reaches 0.9", e)
	}
	cases := []evidence{{150, 0, 1349}, {300, 0, 299}}
	for shared := range 40 {
		cases = append(cases, evidence{7, shared / 8, shared}, evidence{3, shared / 2, shared})
	}
	for _, e := range cases {
		if alpha := equation1(e); !e.reaches(e.p(), alpha) || e.reaches(e.p(), math.Nextafter(alpha, 2)) {
			t.Errorf("%+v does not reach exactly %v", e, alpha)
		}
	}
}

// algorithm1 keeps the sets of tasks, as the paper does, and not counts.
func algorithm1(results map[string]map[int]string, sites []string, alpha float64, future int) (classes [][]string) {
	compatible := func(x, y string) bool {
		var e evidence
		for task, result := range results[x] {
			if other, both := results[y][task]; both {
				if e.shared++; other != result {
					e.accidents++
				}
			}
		}
		e.unseen = future + len(results[x]) + len(results[y]) - 2*e.shared
		return equation1(e) >= alpha
	}
assign:
	for _, x := range sites {
		for i, class := range classes {
			if !slices.ContainsFunc(class, func(y string) bool { return !compatible(x, y) }) {
				classes[i] = append(class, x)
				continue assign
			}
		}
		classes = append(classes, []string{x})
	}
	return classes
}

func TestAlgorithm1(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sorted := []string{"a", "b", "c", "d", "e", "f"}
		c := &classifier{sitesByName: map[string]*site{}}
		results := map[string]map[int]string{}
		for _, name := range rapid.Permutation(sorted).Draw(t, "joined") {
			c.site(name)
			results[name] = map[int]string{}
		}
		a := c.application("")
		for i := range rapid.IntRange(0, 40).Draw(t, "tasks") {
			task := new(task)
			for _, s := range c.sites {
				if result := rapid.SampledFrom([]string{"0", "0", "0", "0", "0", "0", "", "1"}).Draw(t, "result"); result != "" {
					results[s.Name][i] = result
					a.observe(&run{task: task, site: s, result: result})
				}
			}
		}
		q := question{sites: c.able(false, 0), future: rapid.IntRange(1, 5).Draw(t, "N''")}
		q.Method = protocol.Method{Name: protocol.Paper, Alpha: rapid.Float64Range(0.01, 1).Draw(t, "alpha")}
		classes, _ := a.classify(&q)
		var got [][]string
		for _, class := range classes {
			got = append(got, names(class.sites))
		}
		if want := algorithm1(results, sorted, q.Alpha, q.future); !reflect.DeepEqual(got, want) {
			t.Fatalf("the classes are %v, want %v", got, want)
		}
	})
}
