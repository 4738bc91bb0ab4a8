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

// Masked replaces what a mask matches, so that the mask cannot join two numbers.
var Masked = []byte("\x00")

var text = &Format{
	Name:   "text",
	is:     func(_ string, head []byte) bool { return bytes.IndexByte(head, 0) < 0 },
	decode: decodeText,
}

func decodeText(d *decoder) {
	var line, kept []byte
	number, ended := 0, true
	describe := func(at int) (string, string) { return fmt.Sprintf("line %d", number), excerpt(kept, at) }
	for d.more() {
		begins := ended
		if begins {
			number++
		}
		line, ended = d.longLine(line[:0])
		keep := true
		kept = line
		if begins && ended {
			kept, keep = d.editLine(line)
		}
		if keep {
			d.emit(Piece{"", kept, describe})
		}
	}
}

// longLine appends a line with its end, or else its next maxLine bytes.
func (d *decoder) longLine(line []byte) (_ []byte, whole bool) {
	for len(line) < maxLine {
		// A full buffer is always the next HeadSize bytes, however they arrived.
		part, err := d.r.ReadSlice('\n')
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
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
	body := bytes.TrimRight(line, "\r\n")
	if at < len(body) {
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
