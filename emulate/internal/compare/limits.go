package compare

import (
	"context"
	"fmt"
	"io"
)

// The limits of one file on disk. An empty brain mask rightly inflates a
// thousandfold, so a ratio alone would not do.
const (
	maxDepth      = 8
	maxMembers    = 1_000_000
	maxName       = 4096
	freeInflation = 1_000_000_000
	inflatedRatio = 100
)

// A budget counts what has come out of one file on disk, at all depths.
type budget struct {
	limit, inflated int64
	members         int
}

func newBudget(size, limit int64) *budget {
	if limit == 0 {
		limit = freeInflation + inflatedRatio*size
	}
	return &budget{limit: limit}
}

// fits refuses n more bytes if they would pass the limit.
func (b *budget) fits(n uint64) error {
	if n > uint64(b.limit-b.inflated) {
		return fmt.Errorf("it unpacks to more than %d bytes; if that is right, raise --max-inflated", b.limit)
	}
	return nil
}

func (b *budget) addBytes(n uint64) error {
	err := b.fits(n)
	if err == nil {
		b.inflated += int64(n)
	}
	return err
}

func (b *budget) addMembers(n int) error {
	b.members += n
	if b.members > maxMembers {
		return fmt.Errorf("it holds more than %d files; unpack it, and compare the folder", maxMembers)
	}
	return nil
}

// A guard reads until its context is done or its budget, if it has one, is spent.
// It repeats its first error, so that none is lost to a reader that looks ahead.
type guard struct {
	ctx    context.Context
	r      io.Reader
	budget *budget
}

func (g *guard) Read(p []byte) (int, error) {
	if err := g.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := g.r.Read(p)
	if g.budget != nil {
		spent := g.budget.addBytes(uint64(n))
		if spent != nil {
			n, err = 0, spent
		}
	}
	if err != nil {
		g.r = failed{err}
	}
	return n, err
}

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// A guardAt reads at random until its context is done.
type guardAt struct {
	ctx context.Context
	r   io.ReaderAt
}

func (g guardAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := g.ctx.Err(); err != nil {
		return 0, err
	}
	return g.r.ReadAt(p, offset)
}
