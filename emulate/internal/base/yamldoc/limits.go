package yamldoc

import (
	"bytes"

	"github.com/goccy/go-yaml/token"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// The limits of a document. They are checked before the library parses it, which
// takes about 1 KB for a value, and time that grows with the square of a
// mapping's keys and of the depth.
const (
	maxBytes = 16 << 20
	maxMarks = 1_000_000
	maxDepth = 64
	maxKeys  = 1000 // in one mapping
	// maxValues counts with aliases expanded, and a long text as several.
	maxValues     = 5_000_000
	bytesPerValue = 32
)

func checkSize(file string, text []byte) error {
	if len(text) > maxBytes {
		return badinput.Errorf(file, 0, "it is larger than %d MiB; put many jobs in a workload file", maxBytes>>20)
	}
	marks := 0
	for _, mark := range []string{",", ": ", "- ", "? ", "\n", "[", "]", "{", "}", "&", "*", "!"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxMarks {
		return badinput.Errorf(file, 0, "it has more than %d line ends and marks of punctuation; put many jobs in a workload file", maxMarks)
	}
	return nil
}

// checkShape refuses what is too deep or too wide, by brackets and indentation.
func (c *converter) checkShape(tokens token.Tokens) error {
	type block struct{ column, keys int }
	var blocks []block
	brackets := 0
	for _, t := range tokens {
		isKey := t.Type == token.MappingValueType && t.Prev != nil
		switch {
		case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
			brackets++
		case t.Type == token.SequenceEndType, t.Type == token.MappingEndType:
			brackets = max(brackets-1, 0)
		case brackets == 0 && (isKey || t.Type == token.SequenceEntryType):
			column := t.Position.Column
			if isKey {
				column = t.Prev.Position.Column
			}
			for len(blocks) > 0 && blocks[len(blocks)-1].column > column {
				blocks = blocks[:len(blocks)-1]
			}
			if len(blocks) == 0 || blocks[len(blocks)-1].column < column {
				blocks = append(blocks, block{column: column})
			}
			b := &blocks[len(blocks)-1]
			if isKey {
				b.keys++
				if b.keys > maxKeys {
					return tooWide(c.at(t))
				}
			}
		}
		if brackets+len(blocks) > maxDepth {
			return tooDeep(c.at(t))
		}
	}
	return nil
}

// spend counts values toward the limit.
func (c *converter) spend(n *Node, values int) error {
	c.values += values
	if c.values > maxValues {
		return n.Errorf("with its aliases expanded, the document has more than %d values", maxValues)
	}
	return nil
}

func tooDeep(n *Node) error { return n.Errorf("values nest more than %d deep", maxDepth) }
func tooWide(n *Node) error { return n.Errorf("a mapping has more than %d keys", maxKeys) }
