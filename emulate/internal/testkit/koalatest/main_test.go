package koalatest_test

import (
	"testing"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/run/engine"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

var registry = builtin.Registry()

func TestMain(m *testing.M) {
	providePlugins(registry)
	gridtest.Main(m, registry)
}

// A journal keeps the messages of a run that has no trace.
type journal []protocol.Envelope

func (j *journal) Observe(step []protocol.Envelope) error {
	*j = append(*j, step...)
	return nil
}

// messages returns those of one type.
func messages[M protocol.Message](j journal) (all []M) {
	for _, e := range j {
		if m, ok := e.Message.(M); ok {
			all = append(all, m)
		}
	}
	return all
}

// play runs the text of a scenario with some settings.
func play(t *testing.T, text string, sets ...string) (*gridtest.Output, journal) {
	t.Helper()
	var j journal
	out := gridtest.Run(t, gridtest.Parse(t, text, sets...), engine.Options{Observers: []engine.Observer{&j}})
	return out, j
}

// expect runs a scenario, and checks lines such as "A start=5".
func expect(t *testing.T, text string, sets []string, lines ...string) {
	t.Helper()
	out, _ := play(t, text, sets...)
	for _, line := range lines {
		out.Expect(t, "# expect "+line)
	}
}
