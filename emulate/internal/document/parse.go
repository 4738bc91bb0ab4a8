package document

import (
	"errors"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/gridstage/gridstage/emulate/internal/badinput"
	"github.com/gridstage/gridstage/emulate/internal/input"
)

// The limits of a document.
const (
	maxBytes  = 16 << 20
	maxDepth  = 64
	maxValues = 5_000_000 // with aliases expanded
)

// Read parses a file.
func Read(path string) (*Node, error) {
	text, err := input.ReadAll(path, maxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(input.Name(path), text)
}

// Parse parses one YAML document. File names it in errors.
func Parse(file string, data []byte) (*Node, error) { return parse(file, data, true) }

func parse(file string, data []byte, numbered bool) (*Node, error) {
	if len(data) > maxBytes {
		return nil, badinput.Errorf(file, 0, "it is larger than %d MiB; put many jobs in a workload file", maxBytes>>20)
	}
	c := converter{file: file, numbered: numbered, anchors: map[string]anchor{}}
	text, err := input.Text(data)
	if err != nil {
		return nil, badinput.Errorf(file, 0, "%v", err)
	}
	tokens := lexer.Tokenize(string(text))
	if err := c.checkNesting(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, c.at(syntax.GetToken()).Errorf("this is not valid YAML: %s", syntax.GetMessage())
	} else if err != nil {
		return nil, badinput.Errorf(file, 0, "this is not valid YAML: %v", err)
	}
	root := &Node{File: file}
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.Kind != Null {
			return nil, c.at(doc.Body.GetToken()).Errorf("a second YAML document begins here; a file holds one")
		}
		if root, err = c.convert(doc.Body, 0); err != nil {
			return nil, err
		}
	}
	return root, nil
}

type converter struct {
	file     string
	numbered bool
	anchors  map[string]anchor
	values   int
}

type anchor struct {
	node   *Node
	values int
}

func (c *converter) at(t *token.Token) *Node {
	n := &Node{File: c.file}
	if c.numbered && t != nil {
		n.Line = t.Position.Line
	}
	return n
}

// checkNesting refuses deep nesting before the parser, which is slow at it.
func (c *converter) checkNesting(tokens token.Tokens) error {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		if dashes++; t.Type != token.SequenceEntryType || t.Prev == nil || t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return c.at(t).Errorf("values nest more than %d deep", maxDepth)
		}
	}
	return nil
}

func (c *converter) convert(from ast.Node, depth int) (*Node, error) {
	n := c.at(from.GetToken())
	if c.values++; c.values > maxValues {
		return nil, n.Errorf("with its aliases expanded, the document has more than %d values", maxValues)
	}
	if depth > maxDepth {
		return nil, n.Errorf("values nest more than %d deep", maxDepth)
	}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.TagNode:
		return c.convert(from.Value, depth)
	case *ast.AnchorNode:
		before := c.values
		value, err := c.convert(from.Value, depth)
		c.anchors[from.Name.GetToken().Value] = anchor{value, c.values - before}
		return value, err
	case *ast.AliasNode:
		a, ok := c.anchors[from.Value.GetToken().Value]
		if !ok {
			return nil, n.Errorf("no anchor is named %q before this alias", from.Value.GetToken().Value)
		}
		if c.values += a.values; c.values > maxValues {
			return nil, n.Errorf("with its aliases expanded, the document has more than %d values", maxValues)
		}
		return a.node, nil
	case *ast.SequenceNode:
		n.Kind = List
		for _, value := range from.Values {
			item, err := c.convert(value, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case *ast.MappingNode:
		return n, c.convertMapping(n, from.Values, depth)
	case *ast.MappingValueNode:
		return n, c.convertMapping(n, []*ast.MappingValueNode{from}, depth)
	case *ast.LiteralNode:
		n.Kind, n.Text = Scalar, from.Value.Value
	default:
		n.Kind, n.Text = Scalar, from.GetToken().Value
	}
	return n, nil
}

func (c *converter) convertMapping(n *Node, pairs []*ast.MappingValueNode, depth int) error {
	n.Kind = Mapping
	var merged []*Node
	for _, pair := range pairs {
		key, err := c.convert(pair.Key, depth+1)
		if err != nil {
			return err
		}
		value, err := c.convert(pair.Value, depth+1)
		switch {
		case err != nil:
			return err
		case !pair.Key.IsMergeKey():
			n.Keys, n.Items = append(n.Keys, key), append(n.Items, value)
		case value.Kind == List:
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	for _, m := range merged {
		if m.Kind != Mapping {
			return n.Errorf("<< merges only mappings")
		}
		for i, key := range m.Keys {
			if n.index(key.Text) < 0 {
				n.Keys, n.Items = append(n.Keys, key), append(n.Items, m.Items[i])
			}
		}
	}
	return nil
}
