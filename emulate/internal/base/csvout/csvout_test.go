package csvout_test

import (
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"syscall"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/csvout"
)

// rows is enough to fill a writer's buffer several times.
const rows = 20_000

func TestEncodingCSVReadsWhatIsWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.csv")
	want := [][]string{{"number", "text"}}
	w, err := csvout.Create(path, want[0]...)
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{"", "plain", "a,b", "say \"so\"\n"}
	for i := range rows {
		text := texts[i%len(texts)]
		w.Int(i - 20)
		w.Text(text)
		err = errors.Join(err, w.EndRow())
		want = append(want, []string{strconv.Itoa(i - 20), text})
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	got, err := csv.NewReader(file).ReadAll()
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %d rows that differ from the %d written: %v", len(got), len(want), err)
	}
}

func TestTheLastRowTellsOfAnEarlierError(t *testing.T) {
	w, err := csvout.Create("/dev/full", "number")
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	for i := range rows {
		w.Int(i)
		err = w.EndRow()
	}
	if closed := w.Close(); !errors.Is(err, syscall.ENOSPC) || !errors.Is(closed, syscall.ENOSPC) {
		t.Errorf("the last row gave %v, and Close %v", err, closed)
	}
}
