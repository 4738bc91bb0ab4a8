package terminal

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

// Watched reports whether standard error is a terminal.
func Watched() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// Progress is a bar on standard error, if that is a terminal. Telling it costs
// an atomic store: the bar looks for itself when it is drawn.
type Progress struct {
	done, now atomic.Int64
	Close     func()
	bars      *mpb.Progress // nil if none is shown
}

// NewProgress starts a bar that counts to total in a unit such as "jobs". Close removes it.
func NewProgress(name, unit string, total int) *Progress {
	p := &Progress{Close: func() {}}
	if !Watched() {
		return p
	}
	filler := mpb.BarStyle().Build()
	bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	bar, err := bars.Add(0,
		mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
			s.Total, s.Current = int64(total), min(p.done.Load(), int64(total))
			return filler.Fill(w, s)
		}),
		mpb.PrependDecorators(decor.Name(Printable(name))),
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
	p.bars = bars
	p.Close = func() {
		bar.Abort(true)
		bars.Wait()
	}
	return p
}

// Above returns where to write lines while the bar is shown, or stderr if there is none.
func (p *Progress) Above(stderr io.Writer) io.Writer {
	if p.bars == nil {
		return stderr
	}
	return p.bars
}

// Set says how much is done.
func (p *Progress) Set(done int) { p.done.Store(int64(done)) }

// AtTime also says the virtual time.
func (p *Progress) AtTime(now protocol.Time, done int) {
	p.now.Store(int64(now))
	p.Set(done)
}
