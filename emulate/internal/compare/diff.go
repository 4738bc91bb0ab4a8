package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/compare/formats"
)

// maxLocated bounds the files in which Diff finds the place, which takes a second reading.
const maxLocated = 20

// Difference is the first place at which two files of the same name differ.
type Difference struct {
	// File is the path through folders and archives. It is empty if the two
	// results are themselves the files.
	File string `json:"file"`
	// Format is what the files were compared as, if both have the same.
	Format string `json:"format,omitempty"`
	// Place is such as "line 3" or "voxel (1, 2, 3)".
	Place string `json:"place,omitempty"`
	// A and B are what each side has there. They are empty if only the fact of
	// the difference is known.
	A string `json:"a,omitempty"`
	B string `json:"b,omitempty"`
}

// absent is the value of a side that lacks the file.
const absent = "no such file"

func (d Difference) String() string {
	text := "the content differs"
	if d.A != "" {
		text = fmt.Sprintf("A has %s, B has %s", d.A, d.B)
	}
	for _, prefix := range []string{d.Place, d.File} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	for _, format := range formats.Under("") {
		if format.Name == d.Format && format.Caveat != "" {
			text += " (" + format.Caveat + ")"
		}
	}
	return text
}

// Diff returns a Difference for each file in which two results differ, by name.
func Diff(ctx context.Context, a, b string, rules Rules) ([]Difference, error) {
	compiled, err := compile(rules)
	if err != nil {
		return nil, err
	}
	d := differ{a: &result{ctx: ctx, rules: compiled, path: a}, b: &result{ctx: ctx, rules: compiled, path: b}}
	treeA, err := d.a.read()
	if err != nil {
		return nil, err
	}
	treeB, err := d.b.read()
	if err != nil {
		return nil, err
	}
	err = d.walk("", position{node: treeA}, position{node: treeB})
	return d.found, err
}

type differ struct {
	a, b    *result
	found   []Difference
	located int
	// firstOnly ends the walk at the first difference.
	firstOnly bool
}

// A position is a node, and the ordinals of the members that lead to it.
type position struct {
	*node
	route []int
}

func (p position) child(name string) position {
	n := p.children[name]
	if n == nil {
		return position{}
	}
	return position{n, append(slices.Clip(p.route), n.ordinal)}
}

func (p position) kind() string {
	if p.node == nil {
		return absent
	}
	return p.format
}

func (d *differ) walk(file string, a, b position) (err error) {
	switch {
	case a.node != nil && b.node != nil && a.sum == b.sum:
	case a.node != nil && b.node != nil && a.children != nil && b.children != nil:
		return d.walkMembers(file, a, b)
	case a.kind() != b.kind():
		d.found = append(d.found, Difference{File: file, A: a.kind(), B: b.kind()})
	default:
		found := Difference{File: file, Format: a.format}
		d.located++
		if d.located <= maxLocated && d.a.canReadAgain() && d.b.canReadAgain() {
			err = found.locate(d.a.pieces(a.route), d.b.pieces(b.route))
		}
		d.found = append(d.found, found)
	}
	return err
}

func (d *differ) walkMembers(file string, a, b position) error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.children)), maps.Keys(b.children))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := d.walk(path.Join(file, name), a.child(name), b.child(name)); err != nil {
			return err
		}
		if d.firstOnly && d.found != nil {
			break
		}
	}
	return nil
}

// locate reads two files in step. It finds no place if a filter prints something
// else at each run, but they have differed all the same.
func (d *Difference) locate(a, b formats.Pieces) error {
	nextA, stopA := iter.Pull2(a)
	defer stopA()
	nextB, stopB := iter.Pull2(b)
	defer stopB()
	for {
		pa, errA, moreA := nextA()
		pb, errB, moreB := nextB()
		if err := errors.Join(errA, errB); err != nil || !moreA && !moreB {
			return err
		}
		if moreA == moreB && pa.Part == pb.Part && bytes.Equal(pa.Data, pb.Data) {
			continue
		}
		at := 0
		for at < min(len(pa.Data), len(pb.Data)) && pa.Data[at] == pb.Data[at] {
			at++
		}
		var placeB string
		d.A, d.B = formats.Ended, formats.Ended
		if moreA {
			d.Place, d.A = pa.Describe(at)
		}
		if moreB {
			placeB, d.B = pb.Describe(at)
		}
		if !moreA {
			d.Place = placeB
		} else if moreB && placeB != d.Place {
			d.Place += " of A, " + placeB + " of B"
		}
		return nil
	}
}

// errEnough unwinds the reading of a result.
var errEnough = errors.New("no more is needed")

// pieces reads the file at the end of a route again.
func (r *result) pieces(route []int) formats.Pieces {
	return func(yield func(formats.Piece, error) bool) {
		if err := r.open(follow(route, yield)); !errors.Is(err, errEnough) {
			yield(formats.Piece{}, err)
		}
	}
}

func follow(route []int, yield func(formats.Piece, error) bool) func(content) error {
	return func(c content) error {
		if len(route) == 0 && c.pieces != nil {
			for p, err := range c.pieces {
				if err != nil {
					return err
				}
				if !yield(p, nil) {
					break
				}
			}
			return errEnough
		}
		if len(route) > 0 && c.members != nil {
			ordinal := 0
			for m, err := range c.members {
				if err != nil {
					return err
				}
				if ordinal == route[0] && m.open != nil {
					return m.open(follow(route[1:], yield))
				}
				ordinal++
			}
		}
		return errors.New("it changed while it was being compared")
	}
}
