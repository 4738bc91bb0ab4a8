package platform

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// The limits of an XML file.
const (
	maxXMLBytes    = 256 << 20
	maxXMLDepth    = 64
	maxXMLElements = 5_000_000
)

// An element of XML. Its tag and the names of its attributes are in lower case.
type element struct {
	tag        string
	attributes []xml.Attr
	children   []*element
	line       int
}

// get returns the first of the attributes that e has, or "".
func (e *element) get(names ...string) string {
	for _, name := range names {
		for _, a := range e.attributes {
			if a.Name.Local == name {
				return strings.TrimSpace(a.Value)
			}
		}
	}
	return ""
}

// parseXML returns the outermost element. Package xml fetches no DTD and expands
// no entity that a file defines.
func parseXML(file string, text []byte) (*element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	// Whatever the file declares, package textfile has made it UTF-8.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	top := new(element)
	open, elements := []*element{top}, 0
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return nil, badinput.Errorf(file, syntax.Line, "this is not valid XML: %s", syntax.Msg)
		} else if err != nil {
			return nil, badinput.Errorf(file, line, "this is not valid XML: %v", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			elements++
			if elements > maxXMLElements || len(open) > maxXMLDepth {
				return nil, badinput.Errorf(file, line, "a platform may have %d elements, nested %d deep", maxXMLElements, maxXMLDepth)
			}
			for i := range token.Attr {
				token.Attr[i].Name.Local = strings.ToLower(token.Attr[i].Name.Local)
			}
			e, parent := &element{tag: strings.ToLower(token.Name.Local), attributes: token.Attr, line: line}, open[len(open)-1]
			parent.children, open = append(parent.children, e), append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		}
	}
	if len(top.children) != 1 || top.children[0].tag != "platform" {
		return nil, badinput.Errorf(file, 0, "this XML is no SimGrid platform, which is one element <platform>")
	}
	return top.children[0], nil
}
