package textfile

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

func write(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

var compressors = map[string]func(io.Writer) (io.WriteCloser, error){
	"gzip": func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
	"xz":   func(w io.Writer) (io.WriteCloser, error) { return xz.WriterConfig{DictCap: 1 << 16}.NewWriter(w) },
	"zstd": func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
}

func compress(t *testing.T, name string, data []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w, err := compressors[name](&b)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	return b.Bytes()
}

func mustRead(t *testing.T, what, path, want string) {
	t.Helper()
	if got, err := ReadAll(path, 1<<20); string(got) != want || err != nil {
		t.Errorf("%s gives %.40q, %v; want %.40q", what, got, err, want)
	}
}

func TestEncodings(t *testing.T) {
	// The odd length of a line puts each of its bytes at the end of some buffer.
	want := strings.Repeat("Zoë\t€ 12\n\n", 5000)
	for name, e := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM, "Windows-1252": charmap.Windows1252,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16LE with no mark": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "UTF-16BE with no mark": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "UTF-32BE": utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			data, err := e.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", end)))
			if err != nil {
				t.Fatal(err)
			}
			mustRead(t, name, write(t, data), want)
			mustRead(t, name+" in gzip", write(t, compress(t, "gzip", data)), want)
		}
	}
}

func TestCompression(t *testing.T) {
	const want = "a é\nb\n"
	files := map[string][]byte{"bzip2": []byte("\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x5f\x6a\x27\x16\x00\x00\x01\xd1\x14\x00\x10\x40\x00\x30\x00\x00\x20\x08\x00\x20\x00\x21\x80\x0c\x02\x5b\x06\xdc\x5d\xc9\x14\xe1\x42\x41\x7d\xa8\x9c\x58")}
	for name := range compressors {
		files[name] = compress(t, name, []byte(want))
	}
	for name, data := range files {
		mustRead(t, name, write(t, data), want)
		mustRead(t, name+" twice", write(t, bytes.Repeat(data, 2)), want+want)
		if _, err := ReadAll(write(t, data[:len(data)-3]), 100); !badinput.Is(err) || !strings.Contains(err.Error(), "damaged or cut short") {
			t.Errorf("%s that is cut short gives %v", name, err)
		}
	}
}

func TestPipeIsReadAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o666); err != nil {
		t.Fatal(err)
	}
	data, written := compress(t, "gzip", []byte("once\r\n")), make(chan error)
	go func() { written <- os.WriteFile(path, data, 0o666) }()
	mustRead(t, "the first reading", path, "once\n")
	mustRead(t, "the second reading", path, "once\n")
	if err := <-written; err != nil {
		t.Error(err)
	}
}

func TestRefusals(t *testing.T) {
	for want, path := range map[string]string{
		"no such file":             filepath.Join(t.TempDir(), "absent"),
		"another device":           os.DevNull,
		"is a folder":              t.TempDir(),
		"save the sheet as CSV":    write(t, []byte("PK\x03\x04")),
		"file:3: this is not text": write(t, []byte("one\ntwo\n\x00")),
		"larger than 1 MiB":        write(t, compress(t, "gzip", bytes.Repeat([]byte("a"), 1<<20+1))),
	} {
		if _, err := ReadAll(path, 1<<20); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want bad input with %q", err, want)
		}
	}
}

func TestStem(t *testing.T) {
	for path, want := range map[string]string{"a/KTH-SP2.swf.gz": "KTH-SP2", "v1.2.csv.XZ": "v1.2", "log": "log", "-": "stdin"} {
		if got := Stem(path); got != want {
			t.Errorf("Stem(%q) = %q, want %q", path, got, want)
		}
	}
}

// The text is tidy, and the same however its bytes arrive.
func FuzzText(f *testing.F) {
	for _, data := range []string{"a\r\nb\r", "\xff\xfea\x00\r\x00", "\xef\xbb\xbf€\xe9", "\x00\x00\xfe\xff\x00\x00\x00a"} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Text(data)
		slow, slowErr := io.ReadAll(decode(iotest.OneByteReader(bytes.NewReader(data))))
		if !utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00\ufeff") || !bytes.Equal(text, slow) || (err == nil) != (slowErr == nil) {
			t.Errorf("got %q, %v, and byte by byte %q, %v", text, err, slow, slowErr)
		}
	})
}
