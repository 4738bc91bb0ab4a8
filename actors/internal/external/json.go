package external

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/gridstage/gridstage/protocol"
)

// A header begins every question.
type header struct {
	Ask   string           `json:"ask"`
	Actor protocol.Address `json:"actor"`
	Now   protocol.Time    `json:"now"`
}

func (s scheduler) header(ask string) header {
	return header{Ask: ask, Actor: s.caller.turn.Self(), Now: s.caller.turn.Now()}
}

// ask puts a question, and fills answer from the reply.
func (s scheduler) ask(question, answer any) {
	text, err := json.Marshal(question)
	if err != nil {
		s.failf("cannot be asked: %v", err)
	}
	line := s.exchange(string(text))
	if err := parse(line, answer); err != nil {
		s.failf("answered %s: %v", excerpt(line), err)
	}
}

// parse is strict, so that a misspelt key is not taken for a decision to do nothing.
func parse(line string, answer any) error {
	if !strings.HasPrefix(strings.TrimSpace(line), "{") || !json.Valid([]byte(line)) {
		return errors.New("an answer is one JSON object on one line; print anything else to standard error")
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(answer)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The fault may be in an element of the field, so this does not say what the field must be.
		return fmt.Errorf("%s has a JSON %s where it needs %s", wrong.Field, wrong.Value, describe(wrong.Type))
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	case reflect.Bool:
		return "true or false"
	default:
		return "a whole number"
	}
}

func excerpt(line string) string {
	const longest = 200
	if len(line) > longest {
		line = line[:longest] + "..."
	}
	return fmt.Sprintf("%#q", line)
}

// list converts items. An empty list is [], which unlike null every script can
// loop over.
func list[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// ranges is a set of nodes as pairs of the first and the last.
type ranges [][]int

func toRanges(nodes protocol.NodeSet) ranges {
	return list(nodes, func(r [2]int) []int { return r[:] })
}

// set takes the pairs in any order, but no node twice.
func (pairs ranges) set() (protocol.NodeSet, error) {
	const highest = 1 << 40 // far from overflow, and from any platform
	var nodes protocol.NodeSet
	for _, r := range pairs {
		if len(r) != 2 || r[0] < 0 || r[0] > r[1] || r[1] > highest {
			return nil, fmt.Errorf("%v is not the first and the last node of a range", r)
		}
		next := protocol.NodeSet{{r[0], r[1]}}
		twice := nodes.Intersect(next)
		if twice != nil {
			return nil, fmt.Errorf("it names node %v twice", twice)
		}
		nodes = nodes.Union(next)
	}
	return nodes, nil
}
