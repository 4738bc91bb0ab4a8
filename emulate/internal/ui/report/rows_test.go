package report

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

func rowsOf(t interface{ Fatal(...any) }, dir, text string) *rows {
	path := filepath.Join(dir, "t.csv")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return openRows(path)
}

func TestRowsReadWhatEncodingCSVWrites(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.OneOf(rapid.StringOf(rapid.SampledFrom([]rune("a1 ,\"\né"))), rapid.Just(strings.Repeat("long ", 20_000)))
		want := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 5).Draw(t, "rows")
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.UseCRLF = rapid.Bool().Draw(t, "spreadsheet")
		if w.UseCRLF {
			text.WriteString("\ufeff")
		}
		if err := w.WriteAll(want); err != nil {
			t.Fatal(err)
		}
		in := rowsOf(t, dir, text.String())
		got := [][]string{in.header}
		for in.next() {
			got = append(got, []string{in.text(0), in.text(1), in.text(2)})
		}
		if err := in.close(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q and %v", got, err)
		}
	})
}

func TestShortDecimalAgreesWithParseFloat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[0-9]{0,20}[.e-]?[0-9]{0,8}\.?`).Draw(t, "text")
		want, err := strconv.ParseFloat(text, 64)
		if got, ok := shortDecimal([]byte(text)); ok && (err != nil || got != want) {
			t.Fatalf("got %v, want %v and %v", got, want, err)
		}
	})
	if got, ok := shortDecimal([]byte("37195.710455")); !ok || got != 37195.710455 {
		t.Errorf("a time gave %v, %v", got, ok)
	}
}

func TestRowsSayWhereTheFaultIs(t *testing.T) {
	const good = "name,nodes\n\"two\nlines\",0-3 7\n\n'=x,\n"
	for last, want := range map[string]string{
		"":                  "",
		"a":                 "t.csv:6: the row has 1 cell, and the header 2",
		"\"a,1\nb,2":        `t.csv:6: extraneous or missing " in quoted-field`,
		"a,3-1":             `t.csv:6: nodes is "3-1", which is not an ascending set`,
		"a,0-3 3":           `t.csv:6: nodes is "0-3 3"`,
		"a,1-":              `t.csv:6: nodes is "1-"`,
		"a,1;2":             `t.csv:6: nodes is "1;2"`,
		"a,1-9999999999999": `t.csv:6: nodes is "1-9999999999999"`,
	} {
		in := rowsOf(t, t.TempDir(), good+last)
		var got []string
		for name, nodes := in.field("name"), in.field("nodes"); in.next(); {
			got = append(got, in.text(name), in.nodes(nodes).String())
		}
		if !slices.Equal(got[:4], []string{"two\nlines", "0-3 7", "=x", protocol.NodeSet{}.String()}) {
			t.Errorf("the good rows gave %q", got)
		}
		if err := in.close(); badinput.Is(err) != (want != "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, want %s", last, err, want)
		}
	}
}

func TestSortJobsIsStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := new(run)
		for i, submit := range rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "submits") {
			r.jobs = append(r.jobs, job{nodes: i, submit: float64(submit)})
		}
		want := slices.SortedStableFunc(slices.Values(r.jobs), func(a, b job) int { return int(a.submit - b.submit) })
		sortJobs(r.jobs)
		if !reflect.DeepEqual(r.jobs, want) {
			t.Fatalf("got %v, want %v", r.jobs, want)
		}
	})
}
