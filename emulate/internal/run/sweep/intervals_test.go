package sweep

import (
	"math"
	"testing"
)

func TestStudentTMatchesThePrintedTables(t *testing.T) {
	for df, want := range map[int]float64{1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 9: 2.262, 30: 2.042, 1000: 1.962} {
		if got := studentT(df); math.Abs(got-want) > 0.0005 {
			t.Errorf("t(%d) = %v, want %v", df, got, want)
		}
	}
}

func TestInterval(t *testing.T) {
	// The standard deviation is 1, so the margin is 4.303 / sqrt(3).
	if mean, margin := interval([]float64{1, 2, 3}); mean != 2 || math.Abs(margin-2.484) > 0.0005 {
		t.Errorf("got %v ± %v", mean, margin)
	}
	if mean, margin := interval([]float64{0.1, 0.1, 0.1}); mean != 0.1 || margin != 0 {
		t.Errorf("equal values give %v ± %v", mean, margin)
	}
}
