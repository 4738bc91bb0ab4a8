package calendar

import (
	"testing"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var now = standin.Date(time.Date(2030, time.June, 15, 10, 30, 0, 0, time.Local).UnixMicro())

func TestDates(t *testing.T) {
	for text, want := range map[string][2]string{ // in the past, and in the future if that differs
		"now":                 {"2030-06-15 10:30:00"},
		"now+90":              {"2030-06-15 10:31:30"},
		"NOW-2days":           {"2030-06-13 10:30:00"},
		"now+1hour":           {"2030-06-15 11:30:00"},
		"today":               {"2030-06-15 00:00:00"},
		"tomorrow teatime":    {"2030-06-16 16:00:00"},
		"midnight":            {"2030-06-15 00:00:00", "2030-06-16 00:00:00"},
		"4:00":                {"2030-06-15 04:00:00", "2030-06-16 04:00:00"},
		"4:00:05PM":           {"2030-06-15 16:00:05"},
		"12:10 am":            {"2030-06-15 00:10:00", "2030-06-16 00:10:00"},
		"0120":                {"2030-01-20 00:00:00", "2031-01-20 00:00:00"},
		"12.24":               {"2029-12-24 00:00:00", "2030-12-24 00:00:00"},
		"01/20/31-08:00":      {"2031-01-20 08:00:00"},
		"2030-01-20":          {"2030-01-20 00:00:00"},
		"2030-01-20T12:34":    {"2030-01-20 12:34:00"},
		"2030-01-20 12:34:56": {"2030-01-20 12:34:56"},
	} {
		if want[1] == "" {
			want[1] = want[0]
		}
		for i, tense := range []Tense{Past, Future} {
			moment, err := Parse(text, now, tense)
			if got := moment.From(now).Time().Format(time.DateTime); err != nil || got != want[i] {
				t.Errorf("%s (past: %t) is %s and %v, and should be %s", text, tense, got, err, want[i])
			}
		}
	}
}

func TestTheBeginningOfTimeIsNotNow(t *testing.T) {
	moment, err := Parse("1970-01-01", now, Past)
	if err != nil || moment.From(now).Time().Year() > 1970 {
		t.Errorf("it is %v and %v", moment.From(now).Time(), err)
	}
}

func TestErrorsAreSlurms(t *testing.T) {
	for text, position := range map[string]string{"foo": "0", "yesterday": "0", "now-2d": "4", "2026-12-30T04": "13", "": "0"} {
		_, err := Parse(text, now, Past)
		if want := "Invalid time specification (pos=" + position + "): " + text; err == nil || err.Error() != want {
			t.Errorf("%q gives %v, and should give %s", text, err, want)
		}
	}
}

func TestFarDatesDoNotWrapAround(t *testing.T) {
	for text, want := range map[string]int{"now+999999999weeks": 2166, "now-999999999weeks": 1894} {
		moment, err := Parse(text, now, Future)
		if got := moment.From(now).Time().Year(); err != nil || got != want {
			t.Errorf("%s is in %d and %v, and should be in %d", text, got, err, want)
		}
	}
}
