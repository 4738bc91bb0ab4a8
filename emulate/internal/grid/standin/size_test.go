package standin

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

// fill gives every field of a value much to say, so that one which Size forgets is noticed.
func fill(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text)
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, text)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 3, 3))
		for i := range v.Len() {
			fill(v.Index(i), text)
		}
	case reflect.String:
		if v.Type() != reflect.TypeFor[string]() { // it is one of a few words
			text = string(OutOfMemory)
		}
		v.SetString(text)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Uint64:
		v.SetUint(math.MaxUint64)
	default:
		v.SetInt(math.MaxInt64)
	}
}

func TestAJobIsNoLargerThanItsSize(t *testing.T) {
	for _, text := range []string{"x", strings.Repeat("x", 10_000)} {
		var detailed Job
		fill(reflect.ValueOf(&detailed).Elem(), text)
		brief := detailed
		brief.Detail = nil
		for _, job := range []*Job{&detailed, &brief} {
			data, err := protocol.Encode(job)
			if err != nil || len(data) > job.Size() {
				t.Errorf("with texts of %d bytes a job takes %d and %v, and its size is %d", len(text), len(data), err, job.Size())
			}
		}
	}
}
