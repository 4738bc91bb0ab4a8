package formats

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"path"
	"strings"
)

const (
	triangleMagic = "\xff\xff\xfe"
	quadMagic     = "\xff\xff\xfd"
)

var surface = &Format{
	Name:    "a FreeSurfer surface",
	Context: "who created it and when, the path of its volume, and command lines",
	preset:  FreeSurfer,
	is: func(_ string, head []byte) bool {
		// Quadrangles have no text by which to tell them from other data, but the
		// first byte of each count is small.
		return bytes.HasPrefix(head, []byte(triangleMagic)) && bytes.Contains(head, []byte("\n\n")) ||
			bytes.HasPrefix(head, []byte(quadMagic)) && len(head) > 9 && head[3] < 0x40 && head[6] < 0x40
	},
	decode: func(d *decoder) {
		var magic [3]byte
		d.read(binary.BigEndian, &magic)
		faces := array{name: "face", scalar: i32, components: 3}
		var vertices int64
		if string(magic[:]) == triangleMagic {
			d.line()
			d.line()
			vertices, faces.shape = d.int32(), []int64{d.int32()}
		} else {
			var counts [2][3]byte
			d.read(binary.BigEndian, &counts)
			u24 := scalar{'u', 3}
			vertices = int64(u24.bits(counts[0][:]))
			faces = array{name: "face", scalar: u24, components: 4, shape: []int64{int64(u24.bits(counts[1][:]))}}
		}
		d.array(d.r, array{name: "vertex", scalar: f32, components: 3, shape: []int64{vertices}})
		d.array(d.r, faces)
		surfaceTags(d)
	},
}

// The tags of FreeSurfer's tags.h that need care. Only the old ones have no length.
const (
	tagOldColourTable = 1
	tagOldUseRealRAS  = 2
	tagCommandLine    = 3
	tagOldGeometry    = 20
)

func surfaceTags(d *decoder) {
	for d.more() {
		tag := d.int32()
		switch tag {
		case tagOldColourTable:
			d.restAs("colour table byte")
		case tagOldUseRealRAS:
			d.field("useRealRAS", d.int32())
		case tagOldGeometry:
			const lines = 8
			for range lines {
				key, value, _ := strings.Cut(d.line(), "=")
				if strings.TrimSpace(key) != "filename" {
					d.field("volume geometry: "+strings.TrimSpace(key), strings.TrimSpace(value))
				}
			}
		default:
			var size int64
			d.read(binary.BigEndian, &size)
			if tag == tagCommandLine && size >= 0 {
				d.skip(size)
			} else {
				d.array(d.r, array{name: fmt.Sprintf("tag %d byte", tag), scalar: u8, shape: []int64{size}})
			}
		}
	}
}

var annotation = &Format{
	Name:    "a FreeSurfer annotation",
	Context: "the path of its colour table",
	preset:  FreeSurfer,
	is:      func(name string, _ []byte) bool { return path.Ext(name) == ".annot" },
	decode: func(d *decoder) {
		d.array(d.r, array{name: "label of vertex", scalar: i32, components: 2, shape: []int64{d.length(math.MaxInt32)}})
		if !d.more() {
			return
		}
		tag := d.int32()
		d.field("tag", tag)
		if tag == tagOldColourTable {
			// The count of entries follows a negative version, if there is one.
			entries := d.int32()
			d.field("colour table", entries)
			if entries < 0 {
				d.field("colour table entries", d.int32())
			}
			d.skip(d.length(maxName))
		}
		d.restAs("colour table byte")
	},
}
