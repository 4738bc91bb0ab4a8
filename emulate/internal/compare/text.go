package compare

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxLine bounds memory. A longer line is compared exactly, since a pattern would
// see only a part of it.
const maxLine = 16 << 20

// masked replaces what a mask matches, so that it cannot join two numbers.
var masked = []byte("\x00")

// text returns the format of a text file, under those rules that apply to its path.
func text(path string, rules []textRule) format {
	rules = slices.DeleteFunc(slices.Clone(rules), func(t textRule) bool { return !t.files.matches(path) })
	return format{name: "text", decode: func(d *decoder) {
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
				kept, keep = applyRules(rules, line)
			}
			if keep {
				d.emit(piece{"", kept, describe})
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

// applyRules shows the rules a line without its end.
func applyRules(rules []textRule, line []byte) (_ []byte, keep bool) {
	body := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	for _, t := range rules {
		if t.wholeLine && t.match.Match(body) {
			return nil, false
		}
	}
	end := line[len(body):]
	for _, t := range rules {
		if !t.wholeLine && t.match.Match(body) {
			body = t.match.ReplaceAllLiteral(body, masked)
			line = slices.Concat(body, end)
		}
	}
	return line, true
}

// excerpt quotes a line around an offset. It shows the line's end only if that is
// where the offset is.
func excerpt(line []byte, at int) string {
	const before, after = 70, 30
	if body := bytes.TrimRight(line, "\r\n"); at < len(body) {
		line = body
	}
	from, to := max(0, at-before), min(len(line), at+after)
	quoted := fmt.Sprintf("%q", bytes.ReplaceAll(line[from:to], masked, []byte("…")))
	if from > 0 {
		quoted = "..." + quoted
	}
	if to < len(line) {
		quoted += "..."
	}
	return quoted
}
