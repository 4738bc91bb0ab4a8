// Package actortest plays scripts of messages to actors, and compares all that they
// say with what the scripts expect. It has a clock of its own, so a test of a
// dialogue needs no scenario.
//
// A script is a series of steps. Each has commands, a line of "----", and the
// expected messages up to an empty line:
//
//	# A comment.
//	at 0s
//	spawn batch/a batch {site: a, nodes: [[0, 3]], policy: fcfs}
//	send user batch/a submit {jobs: [{id: A, nodes: 2, runtime: 10s}]}
//	----
//	0s batch/a -> site/a start {runs: [...]}
//
// A step plays all that is due until its time, with its commands at that time. A
// message to an address that has no actor is only shown, and so is the error of an
// actor. The flag -update writes what was said into the scripts.
package actortest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

var update = flag.Bool("update", false, "write what the actors say into the scripts")

const divider = "\n----"

// Scripts plays each script in the folder testdata on a grid of its own.
func Scripts(t *testing.T, r *actors.Registry) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) { playScript(t, r, path) })
	}
}

func playScript(t *testing.T, r *actors.Registry, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	g := &grid{registry: r, cells: map[protocol.Address]*cell{}}
	steps, line := strings.Split(strings.TrimSpace(string(text)), "\n\n"), 1
	for i, step := range steps {
		commands, want, _ := strings.Cut(step, divider)
		got, err := g.step(commands)
		if err != nil {
			t.Fatalf("%s:%d: %v", path, line, err)
		}
		if got != want && !*update {
			t.Fatalf("%s:%d: the actors said%s\n\nand not%s", path, line, got, want)
		}
		steps[i] = commands + divider + got
		line += strings.Count(step, "\n") + 2
	}
	if !*update {
		return
	}
	if err := os.WriteFile(path, []byte(strings.Join(steps, "\n\n")+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
}

// step carries out some commands, and returns what was said, each line after a line end.
func (g *grid) step(commands string) (string, error) {
	var said strings.Builder
	g.heard = func(e *protocol.Envelope) {
		fmt.Fprintf(&said, "\n%v %s -> %s %s %s", g.now, e.From, e.To, e.Message.Kind(), format(e.Message))
	}
	g.failed = func(a protocol.Address, err error) { fmt.Fprintf(&said, "\n%v %s fails: %v", g.now, a, err) }
	for command := range strings.SplitSeq(strings.ReplaceAll(commands, "\n ", " "), "\n") {
		if err := g.command(command); err != nil {
			return "", fmt.Errorf("%s: %w", command, err)
		}
	}
	g.playThrough(g.now)
	return said.String(), nil
}

func (g *grid) command(line string) error {
	head, body, _ := strings.Cut(line, "{")
	words := strings.Fields(head)
	switch {
	case strings.HasPrefix(line, "#"):
		return nil
	case len(words) == 2 && words[0] == "at":
		at, ok := parseSeconds(words[1])
		if !ok || protocol.Time(at) < g.now {
			return fmt.Errorf("give a time in seconds, from %v on", g.now)
		}
		g.playThrough(protocol.Time(at) - 1)
		g.now = protocol.Time(at)
		return nil
	case len(words) == 3 && words[0] == "spawn":
		return g.input(protocol.Envelope{From: protocol.Operator, To: protocol.Address(words[1]), Kind: words[2], Spawn: true}, "{"+body)
	case len(words) == 4 && words[0] == "send":
		return g.input(protocol.Envelope{From: protocol.Address(words[1]), To: protocol.Address(words[2]), Kind: words[3]}, "{"+body)
	}
	return fmt.Errorf("a command is %q, %q or %q", "at TIME", "spawn ADDRESS KIND {...}", "send FROM TO KIND {...}")
}
