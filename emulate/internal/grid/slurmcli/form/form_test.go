package form

import (
	"fmt"
	"testing"
)

// What Slurm takes and rejects is in the recorded calls of package slurmcli. These tests
// have what those cannot show.

func TestHugeValuesDoNotWrapAround(t *testing.T) {
	if span, ok := Span("2000000000-0"); !ok || span.Seconds() != longestSpan {
		t.Errorf("the span is %v, %v", span, ok)
	}
	if bytes, ok := Memory("9000000000T"); ok {
		t.Errorf("the memory is %d", bytes)
	}
	if n, ok := scaledNumber("2000000m"); ok {
		t.Errorf("the count is %d", n)
	}
	if indexes, ok := indexList("0-2000000000"); ok {
		t.Errorf("there are %d indexes", len(indexes))
	}
}

func TestFeaturesAreReadOnlyWhereTheirMeaningIsPlain(t *testing.T) {
	for text, want := range map[string]string{
		"":        "[] true",
		"a,b":     "[a b] true",
		"a&(b|c)": "[a b|c] true",
		"(a|b)":   "[a|b] true",
		"a&b|c":   "[] false",
		"(a&b)|c": "[] false",
		"a*2":     "[] false",
		"a|":      "[] false",
	} {
		if got := fmt.Sprint(Features(text)); got != want {
			t.Errorf("%q gives %s, and should give %s", text, got, want)
		}
	}
}

func TestWarningsComeAMinuteAheadByDefault(t *testing.T) {
	for text, want := range map[string]string{
		"TERM":        "{15 60s false} true",
		"B:sigint@30": "{2 30s true} true",
		"R:9@0":       "{9 0s false} true",
	} {
		if got := fmt.Sprint(Warning(text)); got != want {
			t.Errorf("%q gives %s, and should give %s", text, got, want)
		}
	}
}
