package compare_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/compare"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

func TestCommand(t *testing.T) { gridtest.Scripts(t, "testdata") }

func TestArchivesDifferByNamesAndContentOnly(t *testing.T) {
	tgz := func(context int, files ...string) string { return gz(context, tarOf(context, files...)) }
	for name, archive := range map[string]func(int, ...string) string{"tar": tarOf, "zip": zipOf, "tar.gz": tgz} {
		t.Run(name, func(t *testing.T) {
			inner := func(context int, value string) string { return archive(context, "x.gz", gz(context, value)) }
			a := file(t, "a", archive(1, "d/one", "1\n", "inner", inner(1, "2\n")))
			against := func(want string, files ...string) {
				t.Helper()
				expect(t, a, file(t, "b", archive(2, files...)), none, want)
				expect(t, a, write(t, files...), none, want)
			}
			against("", "inner", inner(2, "2\n"), "d/one", "1\n")
			against("", "d/one", "replaced\n", "inner", inner(2, "2\n"), "d/one", "1\n")
			against(`inner/x.gz: line 1: A has "2", B has "3"`, "inner", inner(2, "3\n"), "d/one", "1\n")
			against("d/one: A has text, B has no such file\nd/uno: A has no such file, B has text", "inner", inner(2, "2\n"), "d/uno", "1\n")
		})
	}
}

func TestLinksAndSpecialFiles(t *testing.T) {
	archive := func(first, second, target string) string {
		return file(t, "a.tar", tarWith([]*tar.Header{
			{Name: "d/", Typeflag: tar.TypeDir}, {Name: first}, {Name: second, Typeflag: tar.TypeLink, Linkname: first},
			{Name: "link", Typeflag: tar.TypeSymlink, Linkname: target}, {Name: "pipe", Typeflag: tar.TypeFifo},
		}, "", "1\n", "", "", ""))
	}
	dir := write(t, "x", "1\n", "y", "1\n")
	check(os.Symlink("../outside", filepath.Join(dir, "link")))
	check(syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o666))
	expect(t, dir, archive("x", "y", "../outside"), none, "")
	expect(t, dir, archive("y", "x", "x"), none, `link: target: A has "../outside", B has "x"`)
	check(os.WriteFile(filepath.Join(dir, "y"), []byte("2\n"), 0o666))
	expect(t, dir, archive("x", "y", "../outside"), none, `y: line 1: A has "2", B has "1"`)
}

func TestExclude(t *testing.T) {
	for pattern, left := range map[string]string{
		"*.log": "logs/x out/logs/x", "logs": "a.log out/b.log", "/logs/": "a.log out/b.log out/logs/x",
		"out/*.log": "a.log logs/x out/logs/x", "/out/**/x": "a.log logs/x out/b.log",
	} {
		var kept []string
		for name := range strings.FieldsSeq(left) {
			kept = append(kept, name, "")
		}
		all, rules := []string{"a.log", "", "logs/x", "", "out/b.log", "", "out/logs/x", ""}, compare.Rules{Exclude: []string{pattern}}
		want := must(compare.Digest(t.Context(), write(t, kept...), none))
		for _, path := range []string{write(t, all...), file(t, "logs", tarOf(2, all...))} {
			if got := must(compare.Digest(t.Context(), path, rules)); got != want {
				t.Errorf("%s does not leave just %s of %s", pattern, left, path)
			}
		}
	}
}

// Grids store digests. If this one changes, so must the version that opens it.
func TestDigestIsStable(t *testing.T) {
	files := []string{"text", "1\n", "bytes", "\x00"}
	for _, f := range imageFormats {
		files = append(files, f.name, f.write(original))
	}
	const want = "v1:c2978d11789d073825d2246fdddf1754f9edf24304af644eaafefbe71bb90744"
	if got := must(compare.Digest(t.Context(), write(t, files...), freesurfer)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestManyDifferencesAreAllListed(t *testing.T) {
	var a, b []string
	for i := range 30 {
		a, b = append(a, strconv.Itoa(100+i), "a"), append(b, strconv.Itoa(100+i), "b")
	}
	got := must(diff(t, write(t, a...), write(t, b...), none))
	if strings.Count(got, "line 1") != 20 || !strings.HasSuffix(got, "129: the content differs") {
		t.Error(got)
	}
}

func TestRefusals(t *testing.T) {
	nested := "1"
	for range 9 {
		nested = zipOf(1, "z", nested)
	}
	var claims bytes.Buffer
	w := zip.NewWriter(&claims)
	must(w.CreateRaw(&zip.FileHeader{Name: "huge", Method: zip.Deflate, UncompressedSize64: 1 << 50}))
	check(w.Close())
	// Each level has 200 names for the level below.
	links := ""
	for range 3 {
		headers := []*tar.Header{{Name: "0"}}
		for i := range 199 {
			headers = append(headers, &tar.Header{Name: strconv.Itoa(i + 1), Typeflag: tar.TypeLink, Linkname: "0"})
		}
		links = tarWith(headers, append([]string{links}, make([]string, 199)...)...)
	}
	mgz := gz(1, original.mgh()+zeros(100_000))

	for _, c := range []struct{ name, data, want string }{
		{"nested.zip", nested, "nested.zip/z/z/z/z/z/z/z/z/z: archives are nested more than 8 deep"},
		{"bomb.gz", gz(2, zeros(2<<20)), "bomb.gz: it unpacks to more than 1048576 bytes"},
		{"parts.tar", tarOf(1, "a", gz(2, zeros(600<<10)), "b", gz(2, zeros(600<<10))), "parts.tar/b: it unpacks to more than"},
		{"claims.zip", claims.String(), "claims.zip/huge: it unpacks to more than"},
		{"links.tar", links, "links.tar: it holds more than 1000000 files"},
		{"short.gz", gz(1, "some text")[:20], "short.gz: the file is cut short"},
		{"short.tar", tarOf(1, "a", zeros(1000))[:1000], "short.tar/a: the file is cut short"},
		{"short.mgh", original.mgh()[:290], "short.mgh: the file is cut short"},
		{"checksum.mgz", patch(mgz, len(mgz)-8, "0000"), "checksum.mgz: gzip: invalid checksum"},
		{"vast.mgh", patch(original.mgh(), 4, be(1<<30, 1<<30, 1<<30)), "vast.mgh: the file is damaged"},
	} {
		_, err := compare.Digest(t.Context(), file(t, c.name, c.data), compare.Rules{MaxInflated: 1 << 20})
		if !badinput.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestCancellingIsNoFaultOfTheFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := compare.Digest(ctx, write(t, "a", "1"), none); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
