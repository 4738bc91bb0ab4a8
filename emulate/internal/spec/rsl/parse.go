package rsl

import (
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
}

// A parser substitutes variables as it reads. A definition holds from where it is
// to the end of the clause around it.
type parser struct {
	tokens    []token
	depth     int
	variables []variable
	made      int // bytes of text
}

type variable struct{ name, text string }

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
	if p.depth++; p.depth > maxDepth {
		return open.errorf("parentheses nest more than %d deep", maxDepth)
	}
	if err := inside(); err != nil {
		return err
	}
	p.depth--
	switch t := p.take(); t.kind {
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
	if first := p.peek(); first.kind == "(" {
		first.kind = "&"
		c, err = p.compound(first)
	} else {
		c, err = p.clause()
	}
	if t := p.peek(); err == nil && t.kind != endOfText {
		err = t.errorf("found %s after the end of the request", t)
	}
	return c, err
}

func (p *parser) clause() (clause, error) {
	switch t := p.take(); {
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
	if t := p.take(); t.kind != "=" {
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
	name, text, err := v.pair()
	p.variables = append(p.variables, variable{name, text})
	return err
}

// values reads one value or more, and shows each to seen before it reads the next.
func (p *parser) values(seen func(value) error) (values []value, err error) {
	for t := p.peek(); values == nil || t.literal() || t.kind == "(" || t.kind == "$"; t = p.peek() {
		v := value{position: t.position}
		if t.kind == "(" {
			v.list, err = p.list()
		} else {
			v.text, err = p.text()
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
func (p *parser) text() (string, error) {
	var text strings.Builder
	for {
		t := p.take()
		piece := t.text
		switch {
		case t.kind == "$":
			var err error
			if piece, err = p.reference(t); err != nil {
				return "", err
			}
		case !t.literal():
			return "", t.errorf("expected a value, found %s", t)
		}
		if p.made += len(piece); p.made > maxText {
			return "", t.errorf("the request comes to more than %d MiB of text", maxText>>20)
		}
		text.WriteString(piece)
		if next := p.peek(); next.kind == "#" {
			p.take()
		} else if next.spaced || next.kind != "$" && (t.kind != "$" || !next.literal()) {
			return text.String(), nil
		}
	}
}

// reference reads what follows the dollar of $(NAME) or $(NAME DEFAULT).
func (p *parser) reference(dollar token) (string, error) {
	values, err := p.list()
	if err != nil {
		return "", err
	}
	if len(values) > 2 || slices.ContainsFunc(values, func(v value) bool { return v.list != nil }) {
		return "", dollar.errorf("write a variable as $(NAME) or $(NAME DEFAULT)")
	}
	for _, v := range slices.Backward(p.variables) {
		if v.name == values[0].text {
			return v.text, nil
		}
	}
	if len(values) == 2 {
		return values[1].text, nil
	}
	return "", dollar.errorf("variable %.40q is not defined; define it earlier, with (%s=(NAME VALUE))", values[0].text, substitution)
}

func (v value) pair() (name, text string, err error) {
	if len(v.list) != 2 || v.list[0].list != nil || v.list[1].list != nil {
		return "", "", v.errorf("expected a pair such as (NAME VALUE)")
	}
	return v.list[0].text, v.list[1].text, nil
}
