package compare_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/compare"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

var (
	none       compare.Rules
	freesurfer = compare.Rules{Preset: "freesurfer"}
	original   = image{context: "node1", voxel: 5, origin: 1, slope: 1}
)

// imageFormats say where each format finds a changed voxel, origin and scaling.
var imageFormats = []struct {
	name                   string
	write                  func(image) string
	voxel, origin, scaling string
}{
	{"a.nii", func(m image) string { return m.nifti1(binary.LittleEndian) }, niftiVoxel, niftiOrigin, niftiScaling},
	{"a.nii.gz", func(m image) string { return gz(1, m.nifti1(binary.BigEndian)) }, niftiVoxel, niftiOrigin, niftiScaling},
	{"two.nii", func(m image) string { return m.nifti2(binary.LittleEndian) }, niftiVoxel, niftiOrigin, niftiScaling},
	{"a.mgh", image.mgh, "voxel (1, 2, 0, 0): A has 5, B has -5", "centre: A has [1 0 0], B has [2 0 0]", ""},
	{"a.mgz", func(m image) string { return gz(2, m.mgh()) }, "voxel (1, 2, 0, 0): A has 5, B has -5", "centre: A has [1 0 0], B has [2 0 0]", ""},
	{"a.mnc", func(m image) string { return m.minc1(false) }, mincVoxel, mincOrigin, mincScaling},
	{"records.mnc.gz", func(m image) string { return gz(1, m.minc1(true)) }, mincVoxel, mincOrigin, mincScaling},
	{"lh.white", image.surface, "vertex 1: A has 5, B has -5", surfaceOrigin, ""},
	{"lh.orig.nofix", image.quadSurface, "vertex 1: A has 5, B has -5", surfaceOrigin, ""},
	{"lh.aparc.annot", image.annotation, "label of vertex 1: A has 5, B has -5", "", ""},
}

const (
	niftiVoxel    = "voxel (1, 2, 0): A has 5, B has -5"
	niftiOrigin   = "srow_x: A has [2 0 0 1], B has [2 0 0 2]"
	niftiScaling  = "scl_slope and scl_inter: A has [1 0], B has [0.5 0]"
	mincVoxel     = "voxel (0, 2, 1): A has 5, B has -5"
	mincOrigin    = "xspace start: A has 1, B has 2"
	mincScaling   = "image-max 1: A has 1, B has 0.5"
	surfaceOrigin = `volume geometry: cras: A has "1 0 0", B has "11 0 0"`
)

func TestImagesDifferByContentAndNotByContext(t *testing.T) {
	for _, f := range imageFormats {
		t.Run(f.name, func(t *testing.T) {
			a := file(t, f.name, f.write(original))
			for changed, want := range map[image]string{
				{"another host", 5, 1, 1}:   "",
				{"another host", -5, 1, 1}:  f.voxel,
				{"another host", 5, 2, 1}:   f.origin,
				{"another host", 5, 1, 0.5}: f.scaling,
			} {
				expect(t, a, file(t, f.name, f.write(changed)), freesurfer, want)
			}
		})
	}
}

func TestTheSameImageStoredAnotherWay(t *testing.T) {
	unscaled := original
	unscaled.slope = 0
	a := file(t, "a.nii", original.nifti1(binary.LittleEndian))
	for _, b := range []string{original.nifti1(binary.BigEndian), gz(1, original.nifti2(binary.BigEndian)), unscaled.nifti1(binary.LittleEndian)} {
		expect(t, a, file(t, "b", b), none, "")
	}
	expect(t, file(t, "a", original.minc1(false)), file(t, "b", original.minc1(true)), none, "")
}

func TestCIFTIGeometryCounts(t *testing.T) {
	cifti := func(m image) string { return file(t, "a.nii", patch(m.nifti2(binary.BigEndian), 548, be(32))) }
	expect(t, cifti(original), cifti(image{"node2", 5, 1, 1}), none, "CIFTI byte 4: A has 49, B has 50")
}

func TestOtherFormatsAreBytesAndSaySo(t *testing.T) {
	notMINC := func(m image) string { return strings.Replace(m.minc1(false), "MINC", "mine", 1) }
	other := image{"node2", 5, 1, 1}
	for _, c := range []struct{ a, b, want string }{
		{zeros(70000), zeros(69999) + "\x01", "byte 69999: A has 0x00, B has 0x01 (an unknown format, compared as bytes)"},
		{zeros(3), zeros(4), "byte 3: A has nothing more, B has 0x00 (an unknown format, compared as bytes)"},
		{notMINC(original), notMINC(other), "byte 96: A has 0x31, B has 0x32 (an unknown format, compared as bytes)"},
		{original.mgh(), other.mgh(), "byte 344: A has 0x31, B has 0x32 (an unknown format, compared as bytes)"},
		{"\x89HDF\r\n\x1a\nA", "\x89HDF\r\n\x1a\nB", "byte 8: A has 0x41, B has 0x42 (MINC2 or other HDF5, compared as bytes, so its history counts too)"},
		{"text", original.nifti1(binary.BigEndian), "A has text, B has NIfTI"},
	} {
		expect(t, file(t, "a.dat", c.a), file(t, "b.dat", c.b), none, c.want)
	}
}

func TestText(t *testing.T) {
	rules := compare.Rules{Ignore: []string{`^# host \w+$`}, Mask: []string{`\d+ ms`}}
	long := strings.Repeat("x", 17<<20)
	for _, c := range []struct{ a, b, want string }{
		{"# host a\r\nx = 1 in 5 ms\n", "x = 1 in 312 ms\n# host b", ""},
		{"x = 1 in 5 ms\n", "x = 2 in 5 ms\n", `line 1: A has "x = 1 in …", B has "x = 2 in …"`},
		{"# host a\n1\n", "2\n", `line 2 of A, line 1 of B: A has "1", B has "2"`},
		{"1\n", "1\n2\n", `line 2: A has nothing more, B has "2"`},
		{"1\n", "1\r\n", `line 1: A has "1\n", B has "1\r\n"`},
		{"", "\n", `line 1: A has nothing more, B has "\n"`},
		{long + "\n1\n", long + "\n2\n", `line 2: A has "1", B has "2"`},
	} {
		expect(t, file(t, "a", c.a), file(t, "b", c.b), rules, c.want)
	}
}

func TestFreeSurferSubject(t *testing.T) {
	subject := func(host, volume string) string {
		return write(t,
			"scripts/recon-all.log", host, "touch/done.touch", host, "mri/mri_nu_correct.mni.log", host,
			"stats/lh.aparc.stats", "# CreationTime "+host+"\n# hostname "+host+"\n# mrisurf.c-cvs_version "+host+
				"\n# AnnotationFile /"+host+"\n# Measure Cortex, CortexVol, Volume, "+volume+", mm^3\nbankssts 1 2\n",
			"label/lh.cortex.label", "#!ascii label  , from subject "+host+" vox2ras=TkReg\n1\n0 1 2 3 0\n",
			"mri/transforms/talairach.xfm", "MNI Transform File\n% "+host+"\nLinear_Transform = 1 0 0\n",
			"mri/transforms/talairach.lta", "# created by "+host+"\nfilename = /"+host+"\nsubject "+host+"\n1 0 0 0\n")
	}
	expect(t, subject("a", "1.5"), subject("b", "1.5"), freesurfer, "")
	expect(t, subject("a", "1.5"), subject("b", "1.6"), freesurfer,
		`stats/lh.aparc.stats: line 5: A has "# Measure Cortex, CortexVol, Volume, 1.5, mm^3", B has "# Measure Cortex, CortexVol, Volume, 1.6, mm^3"`)
}

// TestRealFiles changes what other programs wrote, at offsets from each format's definition.
func TestRealFiles(t *testing.T) {
	at := func(offset int, with string) func(string) string {
		return func(s string) string { return patch(s, (offset+len(s))%len(s), with) }
	}
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	for _, c := range []struct {
		name   string
		change func(string) string
		place  string
	}{
		{"anatomical.nii", at(148, "another description"), ""},
		{"anatomical.nii", at(-1, "\x7f"), "voxel (32, 40, 24): "},
		{"anatomical.nii", at(292, "\x01"), "srow_x: "},
		{"standard.nii.gz", at(228, "another file"), ""},
		{"standard.nii.gz", at(352+4, "\x07"), "voxel (0, 1, 0): "},
		{"example_nifti2.nii.gz", replace("extcomment1", "extcomment9"), ""},
		{"example_nifti2.nii.gz", at(-1, "\x7f"), "voxel (31, 19, 11, 1): "},
		{"example_nifti2.nii.gz", at(376, "\x01"), "qform: "},
		{"test.mgz", replace("UNKNOWN", "unknown"), ""},
		{"test.mgz", at(284+4*119, "\x01"), "voxel (2, 3, 4, 1): "},
		{"test.mgz", at(43, "\x01"), "direction cosines: "},
		{"tiny.mnc", replace("angela", "nobody", "Feb 13", "Mar 14"), ""},
		{"tiny.mnc", at(-1, "\x01"), "voxel (9, 19, 19): "},
		{"tiny.mnc", replace(be("start\x00\x00\x00", 6, 1, -10.0), be("start\x00\x00\x00", 6, 1, -11.0)), "zspace start: A has -10, B has -11"},
		{"small.mnc", at(-1, "\x01"), "byte 40207: "},
		{"aseg.stats", replace("node001", "n2", "analyst", "x", "2020/", "2031/", "/data/", "/d/", "/usr/local", "/opt", "mri/", "/s/mri/"), ""},
		{"aseg.stats", replace("1169408.000000", "1169408.000001"), "line 15: "},
		{"aseg.stats", replace("5581.1", "5581.2"), "line 80: "},
	} {
		path := gridtest.Shared(t, "data/results/"+c.name)
		data := must(os.ReadFile(path))
		if r, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data = must(io.ReadAll(r))
		}
		changed := c.change(string(data))
		if changed == string(data) {
			t.Fatalf("the change to %s changes nothing", c.name)
		}
		got, err := diff(t, path, file(t, c.name, gz(1, changed)), freesurfer)
		if err != nil || !strings.HasPrefix(got, c.place) || c.place == "" && got != "" {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.place)
		}
	}
}

// FuzzFormats checks that no bytes crash a reader or make Diff and Digest disagree.
func FuzzFormats(f *testing.F) {
	names := []string{"a.mgz", "a.annot", "a.stats", "a.tar"}
	for _, format := range imageFormats {
		for name := range names {
			f.Add(uint8(name), format.write(original), uint16(300), "\x01")
		}
	}
	f.Add(uint8(2), "# user a\n# Measure 1\n", uint16(7), "b")
	f.Add(uint8(3), tarOf(1, "a", "1", "b.zip", zipOf(2, "c", gz(1, "2"))), uint16(512), "2")
	f.Add(uint8(3), zipOf(1, "a", "1", "b.tgz", gz(1, tarOf(1, "c", "2"))), uint16(12), "2")
	rules := compare.Rules{Preset: "freesurfer", MaxInflated: 1 << 20}
	f.Fuzz(func(t *testing.T, name uint8, data string, offset uint16, change string) {
		at := min(int(offset), len(data))
		changed := data[:at] + change + data[min(at+len(change), len(data)):]
		n := names[int(name)%len(names)]
		got, err := diff(t, file(t, n, data), file(t, n, changed), rules)
		if err == nil && (data == changed && got != "" || strings.Contains(got, "the content differs")) {
			t.Fatalf("a difference with no place: %s", got)
		}
	})
}

func TestFilesThatWereMisread(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"pa", "pb", "p.hdr: voxels: A has [float32 0 [2 3 4] true], B has [float32 0 [2 3 4] true from byte 16]"},
		{"dof10.mgz", "dof99.mgz", "degrees of freedom: A has 10, B has 99"},
		{"bsd.tgz", "bsd.tgz", ""},
		{"v1.nii", "v2.nii", ""},
		{"ca.dscalar.nii", "cb.dscalar.nii", ""},
		{"m1.mnc", "m3.mnc", ""},
	} {
		expect(t, filepath.Join("testdata/files", c.a), filepath.Join("testdata/files", c.b), none, c.want)
	}
}

func TestProvenanceHidesNoGeometry(t *testing.T) {
	const path = "testdata/files/ca.dscalar.nii"
	changed := strings.Replace(string(must(os.ReadFile(path))), "0 1 2 3", "0 1 2 4", 1)
	if got := must(diff(t, path, file(t, "b.nii", changed), none)); !strings.HasSuffix(got, "A has 51, B has 52") {
		t.Errorf("got %q", got)
	}
}

func TestFreeSurferLongVector(t *testing.T) {
	const length = 40_000
	header := original.nifti1(binary.BigEndian)
	header = patch(header[:len(header)-24], 42, be([]int16{-1, 1, 1}))
	vector := patch(header, 144, be(length)) + zeros(2*length)
	a := file(t, "a.nii", vector)
	expect(t, a, a, none, "")
	expect(t, a, file(t, "b.nii", patch(vector, len(vector)-1, "\x07")), none, "voxel (39999, 0, 0): A has 0, B has 7")
}

func TestGzipMembersAndPadding(t *testing.T) {
	joined := file(t, "a", gz(1, "one\n")+gz(2, "")+gz(2, "two\n")+zeros(10_000))
	expect(t, joined, file(t, "b", "one\ntwo\n"), none, "")
	if _, err := diff(t, joined, file(t, "b", gz(1, "one\ntwo\n")+zeros(9)+"some garbage"), none); err == nil {
		t.Error("bytes after the padding are passed over")
	}
}
