package compare

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b\x08")) }

func (f file) gunzip(r *bufio.Reader, use func(content) error) error {
	member, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	member.Multistream(false)
	f = f.inner()
	f.path = strings.TrimSuffix(f.path, ".gz")
	return f.unwrapAll(&paddedGzip{r, member}, use)
}

// paddedGzip inflates each member of a gzip file, and passes over the zeros with
// which BSD's tar fills its last block.
type paddedGzip struct {
	packed *bufio.Reader
	member *gzip.Reader
}

func (g *paddedGzip) Read(p []byte) (int, error) {
	for {
		n, err := g.member.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if err := g.nextMember(); err != nil || n > 0 {
			return n, err
		}
	}
}

// nextMember returns io.EOF if only zeros are left.
func (g *paddedGzip) nextMember() error {
	for {
		next, err := g.packed.Peek(1)
		if err != nil {
			return err
		}
		if next[0] != 0 {
			break
		}
		_, _ = g.packed.Discard(1) // Peek has seen the byte
	}
	err := g.member.Reset(g.packed)
	g.member.Multistream(false)
	return err
}
