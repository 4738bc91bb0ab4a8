package formats

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"strings"
)

// maxNetCDFHeader bounds the memory for a header, which is mostly history.
const maxNetCDFHeader = 16 << 20

func isNetCDF(head []byte) bool {
	return bytes.HasPrefix(head, []byte("CDF\x01")) || bytes.HasPrefix(head, []byte("CDF\x02"))
}

// A dataset is a file in the classic or the 64-bit offset format of NetCDF.
type dataset struct {
	file      *io.SectionReader
	variables map[string]*variable
	// stride is the distance from one record of a variable to its next.
	stride int64
}

type variable struct {
	dimensions []string
	shape      []int64
	attributes map[string]attribute
	scalar     scalar
	begin      int64
	// inRecords says that its first dimension is the unlimited one, along which
	// the variables are interleaved.
	inRecords bool
}

type attribute struct {
	scalar scalar
	data   []byte
}

func (v *variable) text(name string) string {
	return strings.TrimRight(string(v.attributes[name].data), "\x00")
}

func (v *variable) numbers(name string, otherwise ...float64) []float64 {
	if a, ok := v.attributes[name]; ok {
		return a.scalar.floats(a.data, false)
	}
	return otherwise
}

func (v *variable) recordSize() int64 { return array{scalar: v.scalar, shape: v.shape[1:]}.bytes() }

func readDataset(file *io.SectionReader) (*dataset, error) {
	d := netCDFDecoder{&decoder{r: bufio.NewReader(io.NewSectionReader(file, 0, maxNetCDFHeader))}}
	wideOffsets := d.int32()&0xff == 2
	records := d.int32()
	var names []string
	var lengths []int64
	d.list(func(name string) { names, lengths = append(names, name), append(lengths, d.int32()) })
	d.attributes()

	s := &dataset{file: file, variables: map[string]*variable{}}
	var interleaved []*variable
	d.list(func(name string) {
		const maxRank = 1024
		v := &variable{}
		for i := range d.length(maxRank) {
			id := d.length(int64(len(names)) - 1)
			if d.ok() {
				v.dimensions, v.shape = append(v.dimensions, names[id]), append(v.shape, lengths[id])
				if i == 0 && lengths[id] == 0 {
					v.inRecords, v.shape[0] = true, records
					interleaved = append(interleaved, v)
				}
			}
		}
		v.attributes, v.scalar = d.attributes(), d.scalar()
		d.skip(4) // its size, which follows from the rest
		v.begin = d.int32()
		if wideOffsets {
			v.begin = v.begin<<32 | int64(uint32(d.int32()))
		}
		s.variables[name] = v
	})
	for _, v := range interleaved {
		s.stride += v.recordSize()
		if len(interleaved) > 1 {
			s.stride += -s.stride & 3
		}
	}
	return s, d.err
}

// values returns the bytes of a variable.
func (s *dataset) values(v *variable) io.Reader {
	if !v.inRecords {
		return io.NewSectionReader(s.file, v.begin, s.file.Size())
	}
	return &recordReader{file: s.file, begin: v.begin, size: v.recordSize(), stride: max(s.stride, v.recordSize())}
}

type recordReader struct {
	file                    io.ReaderAt
	begin, size, stride, at int64
}

func (r *recordReader) Read(p []byte) (int, error) {
	record, within := r.at/r.size, r.at%r.size
	n, err := r.file.ReadAt(p[:min(int64(len(p)), r.size-within)], r.begin+record*r.stride+within)
	r.at += int64(n)
	return n, err
}

type netCDFDecoder struct{ *decoder }

// list reads a tag, a count, and that many named things.
func (d netCDFDecoder) list(item func(name string)) {
	d.skip(4)
	for n := d.length(maxNetCDFHeader); n > 0 && d.ok(); n-- {
		item(string(d.padded(d.length(maxName))))
	}
}

func (d netCDFDecoder) padded(n int64) []byte {
	var data bytes.Buffer
	if d.ok() {
		_, err := io.CopyN(&data, d.r, n)
		d.fail(err)
	}
	d.skip(-n & 3)
	return data.Bytes()
}

func (d netCDFDecoder) scalar() scalar {
	var code uint32
	d.read(binary.BigEndian, &code)
	types := []scalar{i8, u8, i16, i32, f32, f64}
	if code-1 < uint32(len(types)) {
		return types[code-1]
	}
	d.failf("the file is damaged: NetCDF has no type %d", code)
	return u8
}

func (d netCDFDecoder) attributes() map[string]attribute {
	all := map[string]attribute{}
	d.list(func(name string) {
		s := d.scalar()
		all[name] = attribute{s, d.padded(d.length(maxNetCDFHeader) * int64(s.size))}
	})
	return all
}
