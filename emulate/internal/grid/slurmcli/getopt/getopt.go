// Package getopt splits a command line as the C library's getopt_long does. Scripts
// rely on its habits, which no Go library has all of: abbreviated names, joined
// letters, values that may be left out, and the words of its errors.
package getopt

import (
	"fmt"
	"slices"
	"strings"
)

// Argument says whether an option takes a value.
type Argument int

const (
	// None takes no value.
	None Argument = iota
	// Required takes what is joined to the option, or else the next word.
	Required
	// Optional takes only what is joined to the option.
	Optional
)

// An Option has a long name, a letter, or both.
type Option struct {
	Long  string
	Short byte
	Arg   Argument
	// Means is the long name of the option of which this is another spelling. An
	// abbreviation that fits only spellings of one option is not ambiguous.
	Means string
}

// name returns what the option is reported as.
func (o Option) name() string {
	switch {
	case o.Means != "":
		return o.Means
	case o.Long != "":
		return o.Long
	}
	return string(o.Short)
}

// Given is an option that was found.
type Given struct {
	// Name is the option's long name in full, or its letter if it has no other.
	Name  string
	Value string
	// HasValue tells an empty value from one that was left out.
	HasValue bool
}

// A Table lists the options of a command, in the order in which an ambiguous
// abbreviation lists them.
type Table []Option

// Parse returns the options among args, and the other words. The two may be mixed.
// With an error, it returns the options that stood before the faulty one.
func (t Table) Parse(args []string) (options []Given, operands []string, err error) {
	return t.parse(args, false)
}

// ParseLeading is Parse for a command that runs another: the first word that is no
// option ends the options.
func (t Table) ParseLeading(args []string) (options []Given, operands []string, err error) {
	return t.parse(args, true)
}

func (t Table) parse(args []string, leading bool) (options []Given, operands []string, err error) {
	p := parser{table: t, rest: args}
	for len(p.rest) > 0 && err == nil {
		word := p.next()
		switch {
		case word == "--":
			return p.found, append(operands, p.rest...), nil
		case strings.HasPrefix(word, "--"):
			err = p.long(word[2:])
		case len(word) > 1 && word[0] == '-':
			err = p.letters(word[1:])
		case leading:
			return p.found, append([]string{word}, p.rest...), nil
		default:
			operands = append(operands, word)
		}
	}
	return p.found, operands, err
}

type parser struct {
	table Table
	rest  []string
	found []Given
}

func (p *parser) next() string {
	word := p.rest[0]
	p.rest = p.rest[1:]
	return word
}

func (p *parser) long(word string) error {
	_, value, hasValue := strings.Cut(word, "=")
	option, err := p.table.resolve(word)
	switch {
	case err != nil:
		return err
	case hasValue && option.Arg == None:
		return fmt.Errorf("option '--%s' doesn't allow an argument", option.Long)
	case !hasValue && option.Arg == Required:
		if len(p.rest) == 0 {
			return fmt.Errorf("option '--%s' requires an argument", option.Long)
		}
		value, hasValue = p.next(), true
	}
	p.found = append(p.found, Given{option.name(), value, hasValue})
	return nil
}

// resolve returns the option that a word, without its dashes, names or abbreviates.
func (t Table) resolve(word string) (Option, error) {
	name, _, _ := strings.Cut(word, "=")
	var fitting []Option
	for _, o := range t {
		switch {
		case o.Long == "" || !strings.HasPrefix(o.Long, name):
		case o.Long == name:
			return o, nil
		case len(fitting) == 0 || o.name() != fitting[0].name() || o.Arg != fitting[0].Arg:
			fitting = append(fitting, o)
		}
	}
	switch len(fitting) {
	case 0:
		return Option{}, fmt.Errorf("unrecognized option '--%s'", word)
	case 1:
		return fitting[0], nil
	}
	var names strings.Builder
	for _, o := range fitting {
		fmt.Fprintf(&names, " '--%s'", o.Long)
	}
	return Option{}, fmt.Errorf("option '--%s' is ambiguous; possibilities:%s", word, &names)
}

func (p *parser) letters(word string) error {
	for word != "" {
		letter := word[:1]
		word = word[1:]
		i := slices.IndexFunc(p.table, func(o Option) bool { return o.Short == letter[0] })
		if i < 0 {
			return fmt.Errorf("invalid option -- '%s'", letter)
		}
		option := p.table[i]
		given := Given{Name: option.name()}
		switch {
		case option.Arg == None:
		case word != "":
			given.Value, given.HasValue = word, true
			word = ""
		case option.Arg == Required && len(p.rest) == 0:
			return fmt.Errorf("option requires an argument -- '%s'", letter)
		case option.Arg == Required:
			given.Value, given.HasValue = p.next(), true
		}
		p.found = append(p.found, given)
	}
	return nil
}
