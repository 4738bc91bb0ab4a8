package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// progress is a bar on standard error, if that is a terminal. Telling it costs
// an atomic store: the bar looks for itself when it is drawn.
type progress struct {
	done, now atomic.Int64
	close     func()
}

func newProgress(name, unit string, total int) *progress {
	p := &progress{close: func() {}}
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return p
	}
	filler := mpb.BarStyle().Build()
	bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	bar, err := bars.Add(0,
		mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
			s.Total, s.Current = int64(total), min(p.done.Load(), int64(total))
			return filler.Fill(w, s)
		}),
		mpb.PrependDecorators(decor.Name(printable(name))),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
			text := fmt.Sprintf("%d/%d %s", p.done.Load(), total, unit)
			if now := protocol.Duration(p.now.Load()); now > 0 {
				text += ", at " + units.Human(now)
			}
			return text
		})))
	if err != nil {
		return p
	}
	p.close = func() {
		bar.Abort(true)
		bars.Wait()
	}
	return p
}

// set says how much is done.
func (p *progress) set(done int) { p.done.Store(int64(done)) }

// atTime also says the virtual time.
func (p *progress) atTime(now protocol.Time, done int) {
	p.now.Store(int64(now))
	p.set(done)
}
