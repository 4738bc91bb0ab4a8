package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// Text is ReadAll for bytes that are in memory, and not compressed.
func Text(data []byte) ([]byte, error) { return io.ReadAll(decode(bytes.NewReader(data))) }

// decode tells the encoding by its byte-order mark, or else by where the zeros
// of the first letters are.
func decode(stored io.Reader) io.Reader {
	r := bufio.NewReader(stored)
	head, _ := r.Peek(4) // what fails here fails again in the first read
	var wide transform.Transformer
	mark := string(head)
	switch {
	case mark == "\xff\xfe\x00\x00":
		wide = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder()
	case mark == "\x00\x00\xfe\xff":
		wide = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewDecoder()
	case strings.HasPrefix(mark, "\xff\xfe"), len(mark) == 4 && mark[1] == 0 && mark[3] == 0:
		wide = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case strings.HasPrefix(mark, "\xfe\xff"), len(mark) == 4 && mark[0] == 0 && mark[2] == 0:
		wide = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	default:
		return transform.NewReader(r, new(tidier))
	}
	return transform.NewReader(transform.NewReader(r, wide), new(tidier))
}

var errBinary = errors.New("this is not text: it has a zero byte")

// A tidier ends lines with \n alone, drops byte-order marks, which joined files
// also have in their middle, and reads what is not UTF-8 as Windows-1252.
type tidier struct{ afterReturn bool }

func (t *tidier) Reset() { t.afterReturn = false }

func (t *tidier) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const endOfDOSFile = 0x1a
	for read < len(src) {
		rest := src[read:]
		if len(dst)-written < utf8.UTFMax {
			return written, read, transform.ErrShortDst
		}
		n := copy(dst[written:], rest[:plainPrefix(rest)])
		if n > 0 && (!t.afterReturn || rest[0] != '\n') {
			written, read, t.afterReturn = written+n, read+n, false
			continue
		}
		if !atEOF && !utf8.FullRune(rest) {
			return written, read, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(rest[0])
		}
		switch {
		case r == 0:
			return written, read, errBinary
		case r == '\ufeff', r == endOfDOSFile, r == '\n' && t.afterReturn:
		case r == '\r':
			written += utf8.EncodeRune(dst[written:], '\n')
		default:
			written += utf8.EncodeRune(dst[written:], r)
		}
		read, t.afterReturn = read+size, r == '\r'
	}
	return written, read, nil
}

// plainPrefix returns how many of the first bytes are printable ASCII or \n.
func plainPrefix(text []byte) int {
	for i, c := range text {
		if c >= utf8.RuneSelf || c < ' ' && c != '\n' {
			return i
		}
	}
	return len(text)
}
