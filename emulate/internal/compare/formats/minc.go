package formats

import (
	"bufio"
	"cmp"
	"io"
	"iter"
	"slices"
)

var MINC1 = Format{Name: "MINC1", Context: "history, ident, comments, and the patient, study and acquisition groups"}

// NetCDF returns the format and the pieces of a NetCDF file, which is MINC1 or
// else unknown. All bulk data is read through guard.
func NetCDF(file *io.SectionReader, guard func(io.Reader) io.Reader) (string, iter.Seq2[Piece, error]) {
	s, err := readDataset(file)
	if err != nil || !s.isMINC() {
		return Unknown.Name, Unknown.Pieces(bufio.NewReader(guard(file)))
	}
	return MINC1.Name, decode(nil, func(d *decoder) {
		s.emitMINC(d, func(v *variable) io.Reader { return guard(s.values(v)) })
	})
}

// isMINC asks for more than an image, since other variables will not be compared.
func (s *dataset) isMINC() bool {
	image := s.variables["image"]
	return image != nil && (image.text("varid") == "MINC standard variable" || s.variables["rootvariable"] != nil)
}

func (s *dataset) emitMINC(d *decoder, values func(*variable) io.Reader) {
	emit := func(name string, v *variable, scalar scalar) {
		d.field(name+" axes", v.dimensions)
		d.array(values(v), array{name: name, scalar: scalar, shape: v.shape, rowMajor: true})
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
		if sign := image.text("signtype"); sign == "unsigned" || sign == "" && voxel.size == 1 {
			voxel.kind = 'u'
		}
		valid := image.numbers("valid_range", slices.Concat(image.numbers("valid_min"), image.numbers("valid_max"))...)
		d.numbers("valid_range", valid...)
	}
	emit("voxel", image, voxel)
	for _, name := range []string{"image-min", "image-max"} {
		if v := s.variables[name]; v != nil {
			emit(name, v, v.scalar)
		}
	}
}
