package compare

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

// pipeOf returns the path of a pipe that gives a text once.
func pipeOf(t *testing.T, text string) string {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	go func() {
		_, _ = io.WriteString(w, text)
		_ = w.Close()
	}()
	return fmt.Sprintf("/dev/fd/%d", r.Fd())
}

func TestPipesGiveThePlaceUnlessTheyAreTooLongToKeep(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"same\na\n", "same\nb\n", `[line 2: A has "a", B has "b"]`},
		{"same\n", "same\n", "[]"},
		{"\x00a", strings.Repeat("\x00", maxKept+1), "[the content differs (an unknown format, compared as bytes)]"},
	} {
		found, err := Diff(t.Context(), pipeOf(t, c.a), pipeOf(t, c.b), Rules{})
		if got := fmt.Sprint(found); err != nil || got != c.want {
			t.Errorf("got %s and %v, want %s", got, err, c.want)
		}
	}
}
