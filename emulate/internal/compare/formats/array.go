package formats

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A scalar is a type of number: its kind (u, i or f) and its size in bytes.
type scalar struct {
	kind byte
	size int
}

var (
	u8, u16, u32, u64 = scalar{'u', 1}, scalar{'u', 2}, scalar{'u', 4}, scalar{'u', 8}
	i8, i16, i32, i64 = scalar{'i', 1}, scalar{'i', 2}, scalar{'i', 4}, scalar{'i', 8}
	f32, f64, f128    = scalar{'f', 4}, scalar{'f', 8}, scalar{'f', 16}
)

func (s scalar) String() string {
	return map[byte]string{'u': "uint", 'i': "int", 'f': "float"}[s.kind] + strconv.Itoa(8*s.size)
}

// floats returns the numbers in b. Integers beyond 2^53 are rounded.
func (s scalar) floats(b []byte, littleEndian bool) (values []float64) {
	for value := range slices.Chunk(slices.Clone(b), s.size) {
		if littleEndian {
			slices.Reverse(value)
		}
		bits := s.bits(value)
		switch s {
		case f32:
			values = append(values, float64(math.Float32frombits(uint32(bits))))
		case f64:
			values = append(values, math.Float64frombits(bits))
		default:
			values = append(values, float64(int64(bits)))
		}
	}
	return values
}

// bits returns the big-endian value at the start of b, with its sign extended.
func (s scalar) bits(b []byte) (bits uint64) {
	if s.kind == 'i' && b[0] >= 0x80 {
		bits = math.MaxUint64
	}
	for _, c := range b[:s.size] {
		bits = bits<<8 | uint64(c)
	}
	return bits
}

// format prints the big-endian value at the start of b, so that no two look alike.
func (s scalar) format(b []byte) string {
	b = b[:s.size]
	switch {
	case s.kind == 'u':
		return strconv.FormatUint(s.bits(b), 10)
	case s.kind == 'i':
		return strconv.FormatInt(int64(s.bits(b)), 10)
	case s == f128:
		return fmt.Sprintf("%#x", b)
	}
	value := s.floats(b, false)[0]
	if math.IsNaN(value) {
		return fmt.Sprintf("NaN (%#x)", b)
	}
	return strconv.FormatFloat(value, 'g', -1, 8*s.size)
}

// An array is bulk data, such as voxels. It is compared bit for bit.
type array struct {
	// name is that of one element.
	name   string
	scalar scalar
	// components is how many scalars make an element, if more than one.
	components int
	// shape lists the dimensions, of which the first varies fastest, or the last
	// if rowMajor is set.
	shape                  []int64
	rowMajor, littleEndian bool
}

// bytes returns the size of the array, or -1 if no file could hold it.
func (a array) bytes() int64 {
	size := int64(a.scalar.size * max(a.components, 1))
	for _, n := range a.shape {
		if n < 0 || n > 0 && size > math.MaxInt64/n {
			return -1
		}
		size *= n
	}
	return size
}

func (a array) place(element int64) string {
	if len(a.shape) == 0 {
		return a.name
	}
	indexes := make([]string, len(a.shape))
	for i := range a.shape {
		if a.rowMajor {
			i = len(a.shape) - 1 - i
		}
		indexes[i] = strconv.FormatInt(element%a.shape[i], 10)
		element /= a.shape[i]
	}
	if len(indexes) == 1 {
		return a.name + " " + indexes[0]
	}
	return a.name + " (" + strings.Join(indexes, ", ") + ")"
}

// array emits the type and the shape of an array, and then its values from r.
func (d *decoder) array(r io.Reader, a array) {
	components := max(a.components, 1)
	if components == 1 {
		d.field(a.name+" type", a.scalar)
	} else {
		d.field(a.name+" type", fmt.Sprintf("%d x %v", components, a.scalar))
	}
	d.field(a.name+" dimensions", a.shape)
	size := a.bytes()
	if size < 0 {
		d.failf("the file is damaged: it gives the dimensions %v", a.shape)
		return
	}
	chunk, width := make([]byte, min(size, chunkSize)), a.scalar.size*components
	for start := int64(0); start < size && d.ok(); start += chunkSize {
		chunk = chunk[:min(size-start, chunkSize)]
		_, err := io.ReadFull(r, chunk)
		d.fail(err)
		if a.littleEndian && a.scalar.size > 1 {
			for value := range slices.Chunk(chunk, a.scalar.size) {
				slices.Reverse(value)
			}
		}
		d.emit(Piece{a.name, chunk, func(at int) (string, string) {
			at = min(at, len(chunk)-1)
			return a.place((start + int64(at)) / int64(width)), a.scalar.format(chunk[at-at%a.scalar.size:])
		}})
	}
}
