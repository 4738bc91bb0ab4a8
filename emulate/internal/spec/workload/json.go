package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// maxJSONBytes bounds a file that must be read whole.
const maxJSONBytes = 512 << 20

// A jsonFile is read value by value, so that a fault has a line.
type jsonFile struct {
	*pass
	data    []byte
	decoder *json.Decoder
	// lines counts the line ends before the offset counted.
	lines, counted int
}

func openJSON(text *lines, p *pass) (*jsonFile, error) {
	data, err := io.ReadAll(io.LimitReader(text.reader, maxJSONBytes+1))
	if err != nil {
		return nil, p.errorf(0, "%v", err)
	}
	if len(data) > maxJSONBytes {
		return nil, p.errorf(0, "it is larger than %d MiB, the most that we read of JSON", maxJSONBytes>>20)
	}
	// A check of the whole gives the true offset of a fault, which the decoder does
	// not, and leaves only faults of meaning to what follows.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(struct{}))); ok {
		return nil, p.errorf(1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n")), "this is not valid JSON: %v", syntax)
	}
	return &jsonFile{pass: p, data: data, decoder: json.NewDecoder(bytes.NewReader(data))}, nil
}

// line returns the line of the next token.
func (f *jsonFile) line() int {
	next := len(f.data) - len(bytes.TrimLeft(f.data[f.decoder.InputOffset():], ",: \t\n"))
	f.lines, f.counted = f.lines+bytes.Count(f.data[f.counted:next], []byte("\n")), next
	return f.lines + 1
}

// members reads an object or an array. Visit must read each value.
func (f *jsonFile) members(opening json.Delim, what string, visit func(key string, line int) error) error {
	line := f.line()
	token, _ := f.decoder.Token() // the syntax is sound
	if token != opening {
		return f.errorf(line, "%s must begin with %v", what, opening)
	}
	for f.decoder.More() {
		line, key := f.line(), ""
		if opening == '{' {
			token, _ := f.decoder.Token() // the syntax is sound
			key, _ = token.(string)
		}
		if err := visit(key, line); err != nil {
			return err
		}
	}
	_, err := f.decoder.Token()
	return err
}

func (f *jsonFile) value(line int, what string, target any) error {
	err := f.decoder.Decode(target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return f.errorf(line, "%s cannot be a JSON %s", strings.TrimPrefix(mismatch.Field+" of "+what, " of "), mismatch.Value)
	} else if err != nil {
		return f.errorf(line, "%s: %s", what, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// passOver reads a value that we do not use.
func (f *jsonFile) passOver(key string, line int) error {
	return f.value(line, key, new(json.RawMessage))
}

// nameOf returns a string or a number as text, and else "".
func nameOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var number json.Number
	_ = json.Unmarshal(value, &number)
	return number.String()
}
