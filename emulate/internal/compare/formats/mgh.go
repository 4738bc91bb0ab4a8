package formats

import (
	"encoding/binary"
	"path"
)

// MGH has no magic number, so only a file that is named as one is taken for one.
var mgh = &Format{
	Name:    "MGH",
	Context: "what follows the voxels (scan parameters, command lines, paths, colour tables), except the TR of a series",
	is: func(name string, head []byte) bool {
		// The version is 1. Newer writers keep an intent in the bytes above it.
		return (path.Ext(name) == ".mgh" || path.Ext(name) == ".mgz") && len(head) >= 4 && head[0] == 0 && head[3] == 1
	},
	decode: decodeMGH,
}

type mghHeader struct {
	Version   int32
	Shape     [4]int32
	Type, DOF int32
	GoodRAS   int16
	Spacing   [3 * 4]byte
	Cosines   [9 * 4]byte
	Centre    [3 * 4]byte
	_         [194]byte
}

func decodeMGH(d *decoder) {
	var h mghHeader
	d.read(binary.BigEndian, &h)
	voxel, known := map[int32]scalar{0: u8, 1: i32, 3: f32, 4: i16, 10: u16}[h.Type]
	if !known {
		d.failf("this MGH file has voxels of type %d, which cannot be read; compare it through a --filter", h.Type)
		return
	}
	d.field("version", h.Version)
	// Writers give 0 or 1 for an image that is no statistic.
	if h.DOF > 1 {
		d.field("degrees of freedom", h.DOF)
	}
	d.field("geometry is valid", h.GoodRAS > 0)
	if h.GoodRAS > 0 {
		d.numbers("voxel size", f32.floats(h.Spacing[:], false)...)
		d.numbers("direction cosines", f32.floats(h.Cosines[:], false)...)
		d.numbers("centre", f32.floats(h.Centre[:], false)...)
	}
	voxels := array{name: "voxel", scalar: voxel}
	for _, n := range h.Shape {
		voxels.shape = append(voxels.shape, int64(n))
	}
	d.array(d.r, voxels)
	frames := h.Shape[3]
	if frames > 1 {
		var tr float32
		if d.more() {
			d.read(binary.BigEndian, &tr)
		}
		d.numbers("TR", float64(tr))
	}
}
