package yamldoc

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
)

// Read parses a file.
func Read(path string) (*Node, error) {
	text, err := textfile.ReadAll(path, maxBytes)
	if err != nil {
		return nil, err
	}
	return Parse(textfile.Name(path), text)
}

// Parse parses one YAML document. File names it in errors.
func Parse(file string, data []byte) (*Node, error) { return parse(file, data, true) }

func parse(file string, data []byte, numbered bool) (*Node, error) {
	if err := checkSize(file, data); err != nil {
		return nil, err
	}
	c := converter{file: file, numbered: numbered, anchors: map[string]anchor{}}
	text, err := textfile.Text(data)
	if err != nil {
		return nil, badinput.Errorf(file, 0, "%v", err)
	}
	tokens := lexer.Tokenize(string(text))
	if err := c.checkShape(tokens); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, c.syntaxError(string(text), err)
	}
	root := &Node{File: file}
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.Kind != Null {
			return nil, c.at(doc.Body.GetToken()).Errorf("a second YAML document begins here; a file holds one")
		}
		root, err = c.convert(doc.Body, 0)
		if err != nil {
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

// syntaxError names the invisible characters that are the usual cause, and else
// gives the library's words.
func (c *converter) syntaxError(text string, err error) error {
	at, cause := c.at(nil), err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, cause = c.at(syntax.GetToken()), syntax.GetMessage()
	}
	if strings.Contains(cause, "'\t'") {
		cause = "a tab indents this line; use spaces"
	}
	for _, mark := range []string{":", "-", "\n"} {
		if before, _, found := strings.Cut(text, mark+"\u00a0"); found {
			return c.at(&token.Token{Position: &token.Position{Line: strings.Count(before+mark, "\n") + 1}}).Errorf(
				"this is not valid YAML: it has a non-breaking space here; type a plain one")
		}
	}
	return at.Errorf("this is not valid YAML: %s", cause)
}

func (c *converter) convert(from ast.Node, depth int) (*Node, error) {
	n := c.at(from.GetToken())
	if err := c.spend(n, 1); err != nil {
		return nil, err
	}
	if depth > maxDepth {
		return nil, tooDeep(n)
	}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.TagNode:
		return c.convert(from.Value, depth)
	case *ast.MappingKeyNode:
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
		if depth+a.node.height() > maxDepth {
			return nil, tooDeep(n)
		}
		return a.node, c.spend(n, a.values)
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
	return n, c.spend(n, len(n.Text)/bytesPerValue)
}

// height is how deep values nest in n.
func (n *Node) height() (height int) {
	for _, item := range n.Items {
		height = max(height, 1+item.height())
	}
	return height
}

func (c *converter) convertMapping(n *Node, pairs []*ast.MappingValueNode, depth int) error {
	n.Kind = Mapping
	var merged []*Node
	has := map[string]bool{}
	for _, pair := range pairs {
		key, err := c.convert(pair.Key, depth+1)
		if err != nil {
			return err
		}
		value, err := c.convert(pair.Value, depth+1)
		switch {
		case err != nil:
			return err
		case key.Kind == List || key.Kind == Mapping:
			return key.Errorf("a key must be a single value")
		case has[key.Text]:
			return key.Errorf("the key %.40q is given twice", key.Text)
		case !pair.Key.IsMergeKey():
			n.Keys, n.Items, has[key.Text] = append(n.Keys, key), append(n.Items, value), true
		case value.Kind == List:
			merged = append(merged, value.Items...)
		default:
			merged = append(merged, value)
		}
	}
	for _, m := range merged {
		if m.Kind != Mapping {
			return m.Errorf("<< merges only mappings")
		}
		for i, key := range m.Keys {
			if !has[key.Text] {
				n.Keys, n.Items, has[key.Text] = append(n.Keys, key), append(n.Items, m.Items[i]), true
			}
		}
	}
	if len(n.Keys) > maxKeys {
		return tooWide(n)
	}
	return nil
}
