package batch_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"weak"

	"github.com/gridstage/gridstage/protocol"
)

// The jobs of a workload come in pages, and a pointer to one job keeps all of its page.
func TestEndedJobsAreLetGo(t *testing.T) {
	for name, config := range sites(16) {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, config)
			var kept []weak.Pointer[protocol.Job]
			r := rand.New(rand.NewPCG(1, 1))
			// Each burst is shorter than the last, and so overwrites less of any list.
			for burst := 200; burst > 0; burst /= 3 {
				page := drawJobs(r, fmt.Sprint(burst, "-"), burst, 8)
				kept = append(kept, weak.Make(&page[0]))
				s.send(&protocol.Submit{Jobs: page})
				s.playAll()
			}
			runtime.GC()
			for i, page := range kept {
				if page.Value() != nil {
					t.Errorf("the site still has page %d of %d", i+1, len(kept))
				}
			}
			runtime.KeepAlive(s)
		})
	}
}
