package formats

import (
	"cmp"
	"io"
	"math"
	"slices"
)

var minc1 = &Format{
	Name:    "MINC1",
	Context: "history, ident, comments, and the patient, study and acquisition groups",
	is:      func(_ string, head []byte) bool { return isNetCDF(head) },
	open: func(file *io.SectionReader) func(*decoder) {
		s, err := readDataset(file)
		if err != nil || !s.isMINC() {
			return nil
		}
		return s.emitMINC
	},
}

// isMINC asks for more than an image, since other variables will not be compared.
func (s *dataset) isMINC() bool {
	image := s.variables["image"]
	return image != nil && (image.text("varid") == "MINC standard variable" || s.variables["rootvariable"] != nil)
}

func (s *dataset) emitMINC(d *decoder) {
	emit := func(name string, v *variable, scalar scalar) {
		d.field(name+" axes", v.dimensions)
		d.array(s.values(v), array{name: name, scalar: scalar, shape: v.shape, rowMajor: true})
	}
	image := s.variables["image"]
	for _, name := range image.dimensions {
		axis := cmp.Or(s.variables[name], &variable{})
		cosines := make([]float64, 3)
		if i := slices.Index([]string{"xspace", "yspace", "zspace"}, name); i >= 0 {
			cosines[i] = 1
		}
		d.numbers(name+" start", axis.numbers("start", 0)...)
		d.numbers(name+" step", axis.numbers("step", 1)...)
		d.numbers(name+" direction_cosines", axis.numbers("direction_cosines", cosines...)...)
		d.field(name+" units", cmp.Or(axis.text("units"), "mm"))
		// An axis with irregular spacing lists its positions, and perhaps its widths.
		for _, list := range []string{name, name + "-width"} {
			if v := s.variables[list]; v != nil && len(v.shape) > 0 {
				emit(list, v, v.scalar)
			}
		}
	}

	// Whole numbers are scaled from their valid range to that of their slice.
	voxel := image.scalar
	if voxel.kind != 'f' {
		sign := image.text("signtype")
		if sign == "unsigned" || sign == "" && voxel.size == 1 {
			voxel.kind = 'u'
		}
		d.numbers("valid_range", validRange(image, voxel)...)
	}
	emit("voxel", image, voxel)
	for _, name := range []string{"image-min", "image-max"} {
		if v := s.variables[name]; v != nil {
			emit(name, v, v.scalar)
		}
	}
}

// validRange returns the least and the greatest voxel that an image may have, or nil
// if those are the bounds of the voxels' type, which a file may leave out.
func validRange(image *variable, voxel scalar) []float64 {
	values := math.Ldexp(1, 8*voxel.size)
	whole := []float64{0, values - 1}
	if voxel.kind == 'i' {
		whole = []float64{-values / 2, values/2 - 1}
	}
	bounds := slices.Concat(image.numbers("valid_min", whole[0]), image.numbers("valid_max", whole[1]))
	bounds = image.numbers("valid_range", bounds...)
	slices.Sort(bounds)
	if slices.Equal(bounds, whole) {
		return nil
	}
	return bounds
}
