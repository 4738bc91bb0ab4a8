package actortest

import (
	"bytes"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/gridstage/gridstage/protocol"
)

// parse fills a message from YAML, whose keys are its msgpack tags.
func parse(text string, msg protocol.Message) error {
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	data, err := msgpack.Marshal(withMicroseconds(value))
	if err != nil {
		return err
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields(true)
	return decoder.Decode(msg)
}

// withMicroseconds replaces each string such as "10s" by its number.
func withMicroseconds(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = withMicroseconds(v[key])
		}
	case []any:
		for i := range v {
			v[i] = withMicroseconds(v[i])
		}
	case string:
		if d, ok := parseSeconds(v); ok {
			return d
		}
	}
	return value
}

func parseSeconds(text string) (protocol.Duration, bool) {
	number, hasUnit := strings.CutSuffix(text, "s")
	seconds, err := strconv.ParseFloat(number, 64)
	return protocol.Seconds(seconds), hasUnit && err == nil
}

// format returns the fields of a message that are not empty.
func format(msg protocol.Message) string { return formatValue(reflect.ValueOf(msg)) }

func formatValue(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Pointer:
		return formatValue(v.Elem())
	case reflect.Struct:
		return "{" + strings.Join(formatFields(v), ", ") + "}"
	case reflect.Slice, reflect.Array:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = formatValue(v.Index(i))
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return fmt.Sprint(v)
	}
}

func formatFields(v reflect.Value) (fields []string) {
	for field, value := range v.Fields() {
		switch {
		case field.Anonymous:
			fields = append(fields, formatFields(value)...)
		case !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0):
			fields = append(fields, field.Tag.Get("msgpack")+": "+formatValue(value))
		}
	}
	return fields
}
