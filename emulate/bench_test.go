package emulate_test

import (
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate"
)

// BenchmarkRun is for profiles of the actors and the clock. scripts/bench times
// whole commands.
func BenchmarkRun(b *testing.B) {
	for name, settings := range map[string][]string{
		"grid5000":    nil,
		"variability": {"classify.method=baseline", "classify.iterations=10"},
	} {
		s, err := emulate.Load(builtin.Registry(), name, settings...)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := emulate.Run(b.Context(), s, ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
