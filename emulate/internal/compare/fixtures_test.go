package compare_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gridstage/gridstage/actors/builtin"
	"github.com/gridstage/gridstage/emulate/internal/compare"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestMain(m *testing.M) { gridtest.Main(m, builtin.Registry()) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

// write returns a new folder that holds files, given as names and contents in turn.
func write(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		check(os.MkdirAll(filepath.Dir(path), 0o777))
		check(os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
	return dir
}

func file(t testing.TB, name, content string) string {
	return filepath.Join(write(t, name, content), name)
}

// diff returns the differences as lines, once it has seen the digests agree.
func diff(t testing.TB, a, b string, rules compare.Rules) (string, error) {
	t.Helper()
	found, err := compare.Diff(t.Context(), a, b, rules)
	digestA, errA := compare.Digest(t.Context(), a, rules)
	digestB, errB := compare.Digest(t.Context(), b, rules)
	if (err == nil) != (errA == nil && errB == nil) || err == nil && (len(found) == 0) != (digestA == digestB) {
		t.Fatalf("Diff gives %v, %v but the digests are %s, %v and %s, %v", found, err, digestA, errA, digestB, errB)
	}
	var lines []string
	for _, d := range found {
		lines = append(lines, d.String())
	}
	return strings.Join(lines, "\n"), err
}

func expect(t *testing.T, a, b string, rules compare.Rules, want string) {
	t.Helper()
	if got, err := diff(t, a, b, rules); got != want || err != nil {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

// patch returns data with the bytes at an offset replaced.
func patch(data string, at int, with string) string { return data[:at] + with + data[at+len(with):] }

// pack returns the bytes of strings and numbers.
func pack(order binary.ByteOrder, values ...any) string {
	var b []byte
	for _, v := range values {
		switch v := v.(type) {
		case string:
			b = append(b, v...)
		case int:
			b = must(binary.Append(b, order, int32(v)))
		default:
			b = must(binary.Append(b, order, v))
		}
	}
	return string(b)
}

func be(values ...any) string { return pack(binary.BigEndian, values...) }

func zeros(n int) string { return strings.Repeat("\x00", n) }

// In the three kinds of archive, a context of 1 or 2 varies all that is no content.

func gz(context int, content string) string {
	var b bytes.Buffer
	w := must(gzip.NewWriterLevel(&b, 8*context-7))
	w.Name, w.ModTime = strings.Repeat("n", context), time.Unix(int64(context)*1e9, 0)
	must(w.Write([]byte(content)))
	check(w.Close())
	return b.String()
}

func tarOf(context int, files ...string) string {
	var headers []*tar.Header
	var contents []string
	for i := 0; i < len(files); i += 2 {
		headers = append(headers, &tar.Header{
			Name: strings.Repeat("./", context-1) + files[i], Mode: 0o600 + int64(context), Uid: context,
			Uname: strings.Repeat("u", context), ModTime: time.Unix(int64(context)*1e9, 0),
		})
		contents = append(contents, files[i+1])
	}
	return tarWith(headers, contents...)
}

func tarWith(headers []*tar.Header, contents ...string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for i, h := range headers {
		h.Size = int64(len(contents[i]))
		check(w.WriteHeader(h))
		must(w.Write([]byte(contents[i])))
	}
	check(w.Close())
	return b.String()
}

func zipOf(context int, files ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	check(w.SetComment(strings.Repeat("c", context)))
	for i := 0; i < len(files); i += 2 {
		h := &zip.FileHeader{Name: files[i], Method: uint16(context-1) * zip.Deflate, Modified: time.Unix(int64(context)*1e9, 0)}
		must(must(w.CreateHeader(h)).Write([]byte(files[i+1])))
	}
	check(w.Close())
	return b.String()
}

// An image is 2 x 3 x 2 voxels.
type image struct {
	context       string
	voxel         int16 // at (1, 2, 0)
	origin, slope float32
}

func (m image) voxels() []int16 { return []int16{0, 1, 2, 3, 4, m.voxel, 6, 7, 8, 9, 10, 11} }

func (m image) comment(order binary.ByteOrder) string {
	return pack(order, "\x01\x00\x00\x00", 16*(1+len(m.context)), 6, m.context, zeros(8+15*len(m.context)))
}

func (m image) nifti1(order binary.ByteOrder) string {
	extension := m.comment(order)
	return pack(order, 348, zeros(36), []int16{3, 2, 3, 2, 1, 1, 1, 1}, zeros(14), []int16{4, 16, 0},
		[]float32{1, 2, 2, 2, 0, 0, 0, 0, float32(348 + len(extension)), m.slope, 0}, zeros(28), (m.context + zeros(104))[:104],
		[]int16{0, 1}, zeros(24), []float32{2, 0, 0, m.origin, 0, 2, 0, 0, 0, 0, 2, 0}, zeros(16), "n+1\x00", extension, m.voxels())
}

func (m image) nifti2(order binary.ByteOrder) string {
	extension := m.comment(order)
	return pack(order, 540, "n+2\x00\r\n\x1a\n", []int16{4, 16}, []int64{3, 2, 3, 2, 1, 1, 1, 1}, zeros(24),
		[]float64{1, 2, 2, 2, 0, 0, 0, 0}, int64(540+len(extension)), []float64{float64(m.slope), 0}, zeros(48), (m.context + zeros(104))[:104],
		0, 1, zeros(48), []float64{2, 0, 0, float64(m.origin), 0, 2, 0, 0, 0, 0, 2, 0}, zeros(44), extension, m.voxels())
}

func (m image) mgh() string {
	return be(1, 2, 3, 2, 1, 4, 0, int16(1), []float32{2, 2, 2, 1, 0, 0, 0, 1, 0, 0, 0, 1, m.origin, 0, 0}, zeros(194),
		m.voxels(), zeros(20), 3, int64(len(m.context)), m.context)
}

// minc1 interleaves image-max with the image if zspace is to be unlimited.
func (m image) minc1(unlimited bool) string {
	name := func(s string) string { return be(len(s), s, zeros(-len(s)&3)) }
	text := func(key, value string) string { return be(name(key), 2, name(value)) }
	records, slices, imageAt, voxels, most := 0, 2, 16, m.voxels(), float64(m.slope)
	data := be(9.0, most, voxels)
	if unlimited {
		records, slices, imageAt, data = 2, 0, 8, be(9.0, voxels[:6], most, voxels[6:])
	}
	header := func(begin int) string {
		return be("CDF\x01", records, 10, 3, name("zspace"), slices, name("yspace"), 3, name("xspace"), 2,
			12, 1, text("history", m.context), 11, 3,
			name("xspace"), 0, 12, 2, text("comments", m.context), name("start"), 6, 1, float64(m.origin), 4, 4, begin,
			name("image-max"), 1, 0, 0, 0, 6, 16, begin+4,
			name("image"), 3, 0, 1, 2, 12, 1, text("varid", "MINC standard variable"), 3, 24, begin+4+imageAt)
	}
	return header(len(header(0))) + zeros(4) + data
}

func (m image) surface() string {
	return be("\xff\xff\xfecreated by ", m.context, "\n\n", 3, 1, []float32{0, 0, 0, 1, float32(m.voxel), 0, 0, 1, 0}, 0, 1, 2) + m.tags()
}

func (m image) quadSurface() string {
	return be("\xff\xff\xfd\x00\x00\x02\x00\x00\x01", []float32{0, 0, 0, 1, float32(m.voxel), 0}, zeros(12)) + m.tags()
}

func (m image) tags() string {
	return be(2, 0, 20, "valid = 1  # volume info valid\nfilename = /", m.context, "/wm.mgz\nvolume = 256 256 256\n",
		"voxelsize = 1 1 1\nxras = -1 0 0\nyras = 0 0 -1\nzras = 0 1 0\ncras = ", strings.Repeat("1", int(m.origin)), " 0 0\n",
		3, int64(len(m.context)), m.context)
}

func (m image) annotation() string {
	return be(2, 0, 7, 1, int(m.voxel), 1, -2, 1, len(m.context), m.context, 1, 0, 2, "a\x00", 1, 2, 3, 0)
}
