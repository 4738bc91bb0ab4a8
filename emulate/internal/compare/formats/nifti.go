package formats

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
)

var nifti = &Format{
	Name:    "NIfTI",
	Context: "description, names, display range, slice timing, byte order, the metadata of a CIFTI matrix, and extensions other than CIFTI",
	is:      func(_ string, head []byte) bool { return niftiLayoutOf(head).size != 0 },
	decode:  decodeNIfTI,
}

// A niftiLayout says where a version of the header has its fields, as nifti1.h
// and nifti2.h define them.
type niftiLayout struct {
	size, magic int
	// The versions differ in the types of dimensions, reals, codes and units.
	dimType, realType, codeType, unitsType, offsetType scalar

	dim, intentP, intentCode, datatype, pixdim, voxOffset, slope, units, toffset, qformCode, quatern, srow int

	littleEndian bool
}

var (
	nifti1 = niftiLayout{
		size: 348, magic: 344, dimType: i16, realType: f32, codeType: i16, unitsType: u8, offsetType: f32,
		dim: 40, intentP: 56, intentCode: 68, datatype: 70, pixdim: 76, voxOffset: 108, slope: 112,
		units: 123, toffset: 136, qformCode: 252, quatern: 256, srow: 280,
	}
	nifti2 = niftiLayout{
		size: 540, magic: 4, dimType: i64, realType: f64, codeType: i32, unitsType: i32, offsetType: i64,
		dim: 16, intentP: 80, intentCode: 504, datatype: 12, pixdim: 104, voxOffset: 168, slope: 176,
		units: 500, toffset: 216, qformCode: 344, quatern: 352, srow: 400,
	}
)

func niftiLayoutOf(head []byte) niftiLayout {
	for i, l := range []niftiLayout{nifti1, nifti2} {
		if len(head) < l.size {
			continue
		}
		magic, version := head[l.magic:][:4], byte('1'+i)
		l.littleEndian = int(binary.LittleEndian.Uint32(head)) == l.size
		if (l.littleEndian || int(binary.BigEndian.Uint32(head)) == l.size) &&
			(bytes.Equal(magic, []byte{'n', '+', version, 0}) || bytes.Equal(magic, []byte{'n', 'i', version, 0})) {
			return l
		}
	}
	return niftiLayout{}
}

// niftiVoxels returns the scalars of a voxel, by the code of its datatype.
func niftiVoxels(code int) (a array, ok bool) {
	a, ok = map[int]array{
		2: {scalar: u8}, 4: {scalar: i16}, 8: {scalar: i32}, 16: {scalar: f32}, 64: {scalar: f64},
		256: {scalar: i8}, 512: {scalar: u16}, 768: {scalar: u32}, 1024: {scalar: i64}, 1280: {scalar: u64}, 1536: {scalar: f128},
		32: {scalar: f32, components: 2}, 1792: {scalar: f64, components: 2}, 2048: {scalar: f128, components: 2},
		128: {scalar: u8, components: 3}, 2304: {scalar: u8, components: 4},
	}[code]
	a.name = "voxel"
	return a, ok
}

type niftiHeader struct {
	niftiLayout
	bytes []byte
}

func (h *niftiHeader) get(offset int, s scalar, n int) []float64 {
	values := s.floats(h.bytes[offset:][:n*s.size], h.littleEndian)
	if s == f64 {
		for i, value := range values {
			values[i] = asInVersion1(value)
		}
	}
	return values
}

// asInVersion1 returns the float32 that is written with the same digits as value, if
// there is one. So 0.9 is the same in both versions, and no further digit is lost.
func asInVersion1(value float64) float64 {
	single := float64(float32(value))
	if strconv.FormatFloat(single, 'e', -1, 32) == strconv.FormatFloat(value, 'e', -1, 64) {
		return single
	}
	return value
}

func decodeNIfTI(d *decoder) {
	head, _ := d.r.Peek(nifti2.size) // a NIfTI-1 file may be shorter
	h := niftiHeader{niftiLayout: niftiLayoutOf(head)}
	h.bytes = bytes.Clone(head[:h.size])
	d.skip(int64(h.size))

	dim, datatype := h.get(h.dim, h.dimType, 8), int(h.get(h.datatype, i16, 1)[0])
	voxels, known := niftiVoxels(datatype)
	if !known || dim[0] < 1 || dim[0] > 7 {
		d.failf("this NIfTI file has %v dimensions and the datatype %d, which cannot be read; compare it through a --filter", dim[0], datatype)
		return
	}
	// FreeSurfer keeps the length of a vector that is too long for dim[1] in glmin.
	const glmin = 144
	if dim[1] == -1 && h.size == nifti1.size {
		dim[1] = h.get(glmin, i32, 1)[0]
	}
	voxels.littleEndian = h.littleEndian
	for _, n := range dim[1 : int(dim[0])+1] {
		voxels.shape = append(voxels.shape, toLength(n))
	}
	h.emitMeaning(d, len(voxels.shape))
	offset := toLength(h.get(h.voxOffset, h.offsetType, 1)[0])
	isPair := h.bytes[h.magic+1] == 'i'
	if isPair {
		// The voxels are in another file, which is compared as bytes.
		layout := []any{voxels.scalar, voxels.components, voxels.shape, voxels.littleEndian}
		if offset != 0 {
			layout = append(layout, "from byte", offset)
		}
		d.field("voxels", layout)
		return
	}
	// An offset inside the header stands for the first one possible.
	h.emitExtensions(d, max(offset-int64(h.size), 4))
	d.array(d.r, voxels)
	d.restAs("trailing byte")
}

// emitMeaning emits the scaling and the geometry, without the fields that the
// header itself marks as unused.
func (h *niftiHeader) emitMeaning(d *decoder, rank int) {
	scaling := h.get(h.slope, h.realType, 2)
	slope := scaling[0]
	if slope == 0 || math.IsNaN(slope) {
		scaling = []float64{1, 0}
	}
	d.numbers("scl_slope and scl_inter", scaling...)
	d.numbers("intent", append(h.get(h.intentCode, h.codeType, 1), h.get(h.intentP, h.realType, 3)...)...)

	codes, pixdim := h.get(h.qformCode, h.codeType, 2), h.get(h.pixdim, h.realType, 8)
	const spaceBits, timeBits = 0x07, 0x38
	units := int(h.get(h.units, h.unitsType, 1)[0])
	d.field("unit of space", units&spaceBits)
	if rank > 3 {
		d.field("unit of time", units&timeBits)
		d.numbers("toffset", h.get(h.toffset, h.realType, 1)...)
	}
	d.numbers("pixdim", pixdim[1:max(rank, 3)+1]...)
	d.numbers("qform_code and sform_code", codes...)
	if codes[0] > 0 {
		d.field("qform is left-handed", pixdim[0] < 0)
		d.numbers("qform", h.get(h.quatern, h.realType, 6)...)
	}
	if codes[1] > 0 {
		rows := h.get(h.srow, h.realType, 12)
		for i, name := range []string{"srow_x", "srow_y", "srow_z"} {
			d.numbers(name, rows[4*i:][:4]...)
		}
	}
}

// emitExtensions reads the bytes between the header and the voxels. Extensions
// hold comments and history, but that of CIFTI holds the geometry.
func (h *niftiHeader) emitExtensions(d *decoder, left int64) {
	const cifti, headSize = 32, 8
	var flags [4]byte
	d.read(binary.BigEndian, &flags)
	for left -= 4; flags[0] != 0 && left >= headSize && d.ok(); {
		var head [headSize]byte
		d.read(binary.BigEndian, &head)
		left -= headSize
		sizeAndCode := i32.floats(head[:], h.littleEndian)
		size := int64(sizeAndCode[0]) - headSize
		if size < 0 || size > left {
			break
		}
		left -= size
		if sizeAndCode[1] == cifti {
			emitCIFTI(d, size)
		} else {
			d.skip(size)
		}
	}
	d.skip(left)
}

// toLength converts what a header gives as a length. What cannot be one is -1.
func toLength(n float64) int64 {
	if n >= 0 && n < 1<<53 {
		return int64(n)
	}
	return -1
}
