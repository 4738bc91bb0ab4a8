package rsl

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxDepth = 32
	// maxText bounds what substitutions may make of a request.
	maxText = 4 << 20
)

// A clause is a relation such as count=4, or an operator with its operands.
type clause struct {
	head     token // the attribute or the operator
	values   []value
	operands []clause
}

// A value is a text or, if list is set, a sequence in parentheses.
type value struct {
	position
	text string
	list []value
	// remote names a variable in the text whose value only a site of Globus knows.
	remote string
}

// A parser substitutes variables as it reads. A definition holds from where it is
// to the end of the clause around it.
type parser struct {
	tokens    []token
	depth     int
	variables []variable
	made      int // bytes of text
}

type variable struct {
	name string
	value
}

// isDefinedByGRAM reports whether a job manager of Globus defines a variable.
func isDefinedByGRAM(name string) bool {
	return strings.HasPrefix(name, "GLOBUS_") || slices.Contains([]string{"HOME", "LOGNAME", "SCRATCH_DIRECTORY", "X509_CERT_DIR"}, name)
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	t := p.tokens[0]
	if t.kind != endOfText {
		p.tokens = p.tokens[1:]
	}
	return t
}

// parenthesized calls inside between an opening and a closing parenthesis.
func (p *parser) parenthesized(inside func() error) error {
	open := p.take()
	if open.kind != "(" {
		return open.errorf("expected (, found %s", open)
	}
	p.depth++
	if p.depth > maxDepth {
		return open.errorf("parentheses nest more than %d deep", maxDepth)
	}
	if err := inside(); err != nil {
		return err
	}
	p.depth--
	t := p.take()
	switch t.kind {
	case ")":
		return nil
	case endOfText:
		return open.errorf("this parenthesis is never closed")
	default:
		return t.errorf("expected ) for the ( at %d:%d, found %s; quote a value that has one of %s", open.line, open.column, t, special)
	}
}

// request reads the whole text. The & before a row of relations may be left out.
func (p *parser) request() (c clause, err error) {
	first := p.peek()
	if first.kind == "(" {
		first.kind = "&"
		c, err = p.compound(first)
	} else {
		c, err = p.clause()
	}
	t := p.peek()
	if err == nil && t.kind != endOfText {
		err = t.errorf("found %s after the end of the request", t)
	}
	return c, err
}

func (p *parser) clause() (clause, error) {
	t := p.take()
	switch {
	case t.kind == "&" || t.kind == "+":
		return p.compound(t)
	case t.kind == "|":
		return clause{}, t.errorf("a choice between requests is not supported; give a range with minCount and maxCount, or name no site")
	case t.literal():
		return p.relation(t)
	default:
		return clause{}, t.errorf("expected &, + or an attribute, found %s", t)
	}
}

func (p *parser) compound(operator token) (clause, error) {
	c, outer := clause{head: operator}, len(p.variables)
	for len(c.operands) == 0 || p.peek().kind == "(" {
		err := p.parenthesized(func() error {
			operand, err := p.clause()
			c.operands = append(c.operands, operand)
			return err
		})
		if err != nil {
			return c, err
		}
	}
	p.variables = p.variables[:outer]
	return c, nil
}

func (p *parser) relation(attribute token) (c clause, err error) {
	t := p.take()
	if t.kind != "=" {
		return c, t.errorf("expected = after %s, found %s", attribute, t)
	}
	define := func(value) error { return nil }
	if canonical(attribute.text) == canonical(substitution) {
		define = p.define
	}
	c.head = attribute
	c.values, err = p.values(define)
	return c, err
}

func (p *parser) define(v value) error {
	name, _, err := v.pair()
	if err == nil {
		p.variables = append(p.variables, variable{name, v.list[1]})
	}
	return err
}

// values reads one value or more, and shows each to seen before it reads the next.
func (p *parser) values(seen func(value) error) (values []value, err error) {
	for t := p.peek(); values == nil || t.literal() || t.kind == "(" || t.kind == "$"; t = p.peek() {
		v := value{position: t.position}
		if t.kind == "(" {
			v.list, err = p.list()
		} else {
			v, err = p.text()
		}
		if err == nil && seen != nil {
			err = seen(v)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

func (p *parser) list() (values []value, err error) {
	err = p.parenthesized(func() (err error) {
		values, err = p.values(nil)
		return err
	})
	return values, err
}

// text reads literals and variables that are joined by #. Next to a variable, the #
// may be left out if no space takes its place.
func (p *parser) text() (value, error) {
	joined := value{position: p.peek().position}
	var text strings.Builder
	for {
		t := p.take()
		piece, err := p.piece(t)
		if err != nil {
			return value{}, err
		}
		p.made += len(piece.text)
		if p.made > maxText {
			return value{}, t.errorf("the request comes to more than %d MiB of text", maxText>>20)
		}
		text.WriteString(piece.text)
		joined.remote = cmp.Or(joined.remote, piece.remote)
		next := p.peek()
		if next.kind == "#" {
			p.take()
		} else if next.spaced || next.kind != "$" && (t.kind != "$" || !next.literal()) {
			joined.text = text.String()
			return joined, nil
		}
	}
}

// piece returns the literal that a token is, or the variable that it begins.
func (p *parser) piece(t token) (value, error) {
	switch {
	case t.kind == "$":
		return p.reference(t)
	case !t.literal():
		return value{}, t.errorf("expected a value, found %s", t)
	}
	return value{text: t.text}, nil
}

// reference reads what follows the dollar of $(NAME) or $(NAME DEFAULT).
func (p *parser) reference(dollar token) (value, error) {
	values, err := p.list()
	if err != nil {
		return value{}, err
	}
	if len(values) > 2 || slices.ContainsFunc(values, func(v value) bool { return v.list != nil }) {
		return value{}, dollar.errorf("write a variable as $(NAME) or $(NAME DEFAULT)")
	}
	name := values[0].text
	for _, v := range slices.Backward(p.variables) {
		if v.name == name {
			return v.value, nil
		}
	}
	switch {
	case len(values) == 2:
		return values[1], nil
	case isDefinedByGRAM(name):
		return value{text: "$(" + name + ")", remote: name}, nil
	}
	return value{}, dollar.errorf("variable %.40q is not defined; define it earlier, with (%s=(NAME VALUE))", name, substitution)
}

// unresolved returns the error for the first variable in some values that has no value here.
func unresolved(values []value) error {
	for _, v := range values {
		if v.remote != "" {
			return v.errorf("only a site of Globus knows $(%s); define it earlier, with (%s=(%[1]s VALUE))", v.remote, substitution)
		}
		if err := unresolved(v.list); err != nil {
			return err
		}
	}
	return nil
}

func (v value) pair() (name, text string, err error) {
	if len(v.list) != 2 || v.list[0].list != nil || v.list[1].list != nil {
		return "", "", v.errorf("expected a pair such as (NAME VALUE)")
	}
	return v.list[0].text, v.list[1].text, nil
}
