package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxLine bounds memory. A longer line is compared exactly, since a pattern would
// see only a part of it.
const maxLine = 16 << 20

// Masked replaces what a mask matches, so that it cannot join two numbers.
var Masked = []byte("\x00")

// Text returns the format of a text file whose lines pass through applyRules.
func Text(applyRules func(line []byte) (_ []byte, keep bool)) Format {
	return Format{Name: "text", decode: func(d *decoder) {
		var line, kept []byte
		number, whole := 0, true
		describe := func(at int) (string, string) { return fmt.Sprintf("line %d", number), excerpt(kept, at) }
		for d.more() {
			begins := whole
			if begins {
				number++
			}
			line, whole = d.longLine(line[:0])
			keep := true
			if kept = line; begins && whole {
				kept, keep = applyRules(line)
			}
			if keep {
				d.emit(Piece{"", kept, describe})
			}
		}
	}}
}

// longLine appends a line with its end, or else its next maxLine bytes.
func (d *decoder) longLine(line []byte) (_ []byte, whole bool) {
	for len(line) < maxLine {
		// A full buffer is always the next headSize bytes, however they arrived.
		part, err := d.r.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			if !errors.Is(err, io.EOF) {
				d.fail(err)
			}
			break
		}
	}
	return line, len(line) < maxLine || line[len(line)-1] == '\n'
}

// excerpt quotes a line around an offset. It shows the line's end only if that is
// where the offset is.
func excerpt(line []byte, at int) string {
	const before, after = 70, 30
	if body := bytes.TrimRight(line, "\r\n"); at < len(body) {
		line = body
	}
	from, to := max(0, at-before), min(len(line), at+after)
	quoted := fmt.Sprintf("%q", bytes.ReplaceAll(line[from:to], Masked, []byte("…")))
	if from > 0 {
		quoted = "..." + quoted
	}
	if to < len(line) {
		quoted += "..."
	}
	return quoted
}
