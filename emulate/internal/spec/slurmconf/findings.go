package slurmconf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// findings collects what a reader has to say about its files. It keeps the first
// fault, so the reader need not stop at each value to look for one.
type findings struct {
	err        error
	notes      []string
	unmodelled []setting
}

// fail blames a setting.
func (f *findings) fail(s setting, format string, args ...any) {
	if f.err == nil {
		f.err = badinput.Errorf(s.file, s.line, format, args...)
	}
}

func (f *findings) note(s setting, format string, args ...any) {
	f.notes = append(f.notes, badinput.Errorf(s.file, s.line, format, args...).Error())
}

// notModelled records that a setting bears on scheduling and has no effect here.
// Only its first appearance is kept.
func (f *findings) notModelled(s setting, name string) {
	known := slices.ContainsFunc(f.unmodelled, func(other setting) bool { return strings.EqualFold(other.key, name) })
	if !known {
		f.unmodelled = append(f.unmodelled, setting{key: name, file: s.file, line: s.line})
	}
}

// allNotes returns the notes, and one more for each file with settings that are
// not modelled.
func (f *findings) allNotes() []string {
	var files []string
	names := map[string][]string{}
	slices.SortStableFunc(f.unmodelled, func(a, b setting) int { return a.line - b.line })
	for _, s := range f.unmodelled {
		if names[s.file] == nil {
			files = append(files, s.file)
		}
		names[s.file] = append(names[s.file], fmt.Sprintf("%s (line %d)", s.key, s.line))
	}
	notes := f.notes
	for _, file := range files {
		notes = append(notes, fmt.Sprintf("%s: not modelled: %s", file, strings.Join(names[file], ", ")))
	}
	return notes
}
