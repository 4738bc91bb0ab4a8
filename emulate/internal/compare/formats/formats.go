// Package formats reads the kinds of file that results are made of. A format turns
// a file into pieces, and drops its context: times, hosts, paths and packing. The
// package knows nothing of folders, archives or hashes.
//
// To add a format, write one file and add one line to the table.
package formats

import (
	"bufio"
	"io"
	"iter"
)

// HeadSize is how much of a file decides its format.
const HeadSize = 8 << 10

// FreeSurfer is the preset under which FreeSurfer's surfaces and annotations are read.
const FreeSurfer = "freesurfer"

// table lists the formats in the order in which they are tried. The last takes any file.
var table = []*Format{surface, annotation, nifti, mgh, minc1, minc2, text, unknown}

// A Format is a kind of file.
type Format struct {
	Name string
	// Context says what the format leaves out of a comparison.
	Context string
	// Caveat is shown beside a difference that may be only context.
	Caveat string

	// preset, if set, is the only one under which the format is recognized.
	preset string
	is     func(path string, head []byte) bool
	// decode reads the file from front to back. A format that must seek has open in
	// its place, which returns nil if the file turns out to be something else.
	decode func(*decoder)
	open   func(*io.SectionReader) func(*decoder)
}

// Under returns the formats that are recognized under a preset, which may be "".
func Under(preset string) []*Format {
	var known []*Format
	for _, format := range table {
		if format.preset == "" || format.preset == preset {
			known = append(known, format)
		}
	}
	return known
}

// A Piece is the next part of a file's content, in a form that depends on that
// content alone. It is valid until the next piece is read.
type Piece struct {
	Part string
	Data []byte
	// Describe returns the place and the value at an offset, which may be len(Data).
	Describe func(at int) (place, value string)
}

// Pieces is the content of a file. It can be read once.
type Pieces = iter.Seq2[Piece, error]

// Ended is the value of a file at a place beyond its end.
const Ended = "nothing more"

// A File is what a format may ask of the file that it reads.
type File struct {
	Path string
	// Head holds the first HeadSize bytes, which Stream has yet to give.
	Head   []byte
	Stream *bufio.Reader
	// Seek offers the same bytes at random, in place of Stream.
	Seek func(use func(*io.SectionReader) error) error
	// EditLine applies the user's rules to a line of text, which includes its end.
	EditLine func(line []byte) (edited []byte, keep bool)
}

// Read hands to use the pieces of a file, in the first of the known formats that it has.
func Read(known []*Format, file File, use func(*Format, Pieces) error) error {
	format := unknown
	for _, candidate := range known {
		if candidate.is(file.Path, file.Head) {
			format = candidate
			break
		}
	}
	if format.open == nil {
		return use(format, pieces(decoder{r: file.Stream, editLine: file.EditLine}, format.decode))
	}
	return file.Seek(func(whole *io.SectionReader) error {
		decode := format.open(whole)
		if decode != nil {
			return use(format, pieces(decoder{}, decode))
		}
		return use(unknown, pieces(decoder{r: bufio.NewReader(whole)}, unknown.decode))
	})
}

// Symlink returns the pieces of a symbolic link.
func Symlink(target string) Pieces {
	return pieces(decoder{}, func(d *decoder) { d.field("target", target) })
}
