package slurmconf

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
)

const (
	maxFileSize = 64 << 20
	// maxIncludeDepth also ends a circle of Includes that links disguise.
	maxIncludeDepth = 16
)

// A setting is one key with its value. The zero setting is one that was not given.
type setting struct {
	key, text string
	file      string
	line      int
}

func (s setting) given() bool { return s.key != "" }

// with returns a setting of the same key and place that has another value.
func (s setting) with(text string) setting {
	s.text = text
	return s
}

// as returns a setting under another key.
func (s setting) as(key string) setting {
	s.key = key
	return s
}

// is reports whether the value is one of the words, in any case.
func (s setting) is(words ...string) bool { return containsFold(words, s.text) }

// items returns the parts of a value that is a list.
func (s setting) items() []string {
	if s.is(unset...) {
		return nil
	}
	return strings.FieldsFunc(s.text, func(r rune) bool { return r == ',' || r == ' ' })
}

// options returns the parts of a value such as "a,b=1" as settings of their own.
func (s setting) options() record {
	var options record
	for _, item := range s.items() {
		s.key, s.text, _ = strings.Cut(item, "=")
		options = append(options, s)
	}
	return options
}

func containsFold(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

// A record holds settings that belong together, such as those of one line.
type record []setting

// get returns the last setting that has one of the keys, in any case.
func (r record) get(keys ...string) setting {
	for _, s := range slices.Backward(r) {
		if containsFold(keys, s.key) {
			return s
		}
	}
	return setting{}
}

func (r record) has(keys ...string) bool { return r.get(keys...).given() }

// readLines returns the lines of a file, with those of the files that it includes.
func (c *config) readLines(path string) []record {
	text, err := textfile.ReadAll(path, maxFileSize)
	if err != nil {
		c.err = err
		return nil
	}
	c.including = append(c.including, filepath.Clean(path))
	defer func() { c.including = c.including[:len(c.including)-1] }()

	var lines []record
	for _, line := range joinLines(textfile.Name(path), string(text)) {
		words := strings.Fields(line.text)
		switch {
		case c.err != nil:
			return nil
		case len(words) == 0:
		case strings.EqualFold(words[0], "include"):
			lines = append(lines, c.include(line, words[1:])...)
		default:
			settings := c.splitLine(line)
			if len(settings) > 0 && strings.EqualFold(settings[0].key, "ClusterName") {
				c.clusterName = settings[0].text
			}
			lines = append(lines, settings)
		}
	}
	if c.err != nil {
		return nil
	}
	return lines
}

// joinLines drops comments, and joins each line that ends in a backslash to the next.
func joinLines(file, text string) []setting {
	var lines []setting
	var joined strings.Builder
	first := 1
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.ReplaceAll(withoutComment(line), "\u00a0", " ") // as a copy from a web page has them
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		joined.WriteString(line)
		if !continued {
			lines = append(lines, setting{text: strings.TrimSpace(joined.String()), file: file, line: first})
			joined.Reset()
			first = i + 2
		}
	}
	return lines
}

// withoutComment cuts a line at the first # that no backslash protects.
func withoutComment(line string) string {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || line[i-1] != '\\') {
			line = line[:i]
			break
		}
	}
	return strings.ReplaceAll(line, `\#`, "#")
}

var leadingSetting = lazy(`^([\w.]+)\s*=("[^"]*"|[^\s"]\S*|\s+[^\s"=]+(?:\s|$)|\s+"[^"]*"|)\s*`)

func (c *config) splitLine(line setting) record {
	var settings record
	for rest := line.text; rest != ""; {
		match := leadingSetting().FindStringSubmatch(rest)
		if match == nil {
			c.fail(line, "%.40q is not of the form Key=Value; put a value with spaces in double quotes", rest)
			return nil
		}
		line.key, line.text = match[1], strings.Trim(strings.TrimSpace(match[2]), `"`)
		settings = append(settings, line)
		rest = rest[len(match[0]):]
	}
	return settings
}

// include returns the lines of the files that an Include line names.
func (c *config) include(line setting, names []string) []record {
	if len(names) != 1 {
		c.fail(line, "Include takes the name of one file")
		return nil
	}
	name := strings.ReplaceAll(strings.Trim(names[0], `"`), "%c", strings.ToLower(c.clusterName))
	paths := c.findIncluded(name)
	if paths == nil {
		c.fail(line, "there is no file %q to include; copy it into %s", name, c.dir)
	}
	var lines []record
	for _, path := range paths {
		if slices.Contains(c.including, filepath.Clean(path)) || len(c.including) > maxIncludeDepth {
			c.fail(line, "%q includes itself, directly or through other files", name)
		}
		if c.err != nil {
			return nil
		}
		lines = append(lines, c.readLines(path)...)
	}
	return lines
}

// findIncluded returns the files that a name stands for. A slurm.conf is mostly a
// copy from another machine, so a file with an absolute name is first looked for
// beside the copy, under ever shorter endings of that name.
func (c *config) findIncluded(name string) []string {
	candidates := []string{filepath.Join(c.dir, name)}
	if filepath.IsAbs(name) {
		for _, ending, ok := strings.Cut(name[1:], "/"); ok; _, ending, ok = strings.Cut(ending, "/") {
			candidates = append(candidates, filepath.Join(c.dir, ending))
		}
		candidates = append(candidates, name)
	}
	for _, candidate := range candidates {
		if _, err := os.Stat(candidate); err == nil {
			return []string{candidate}
		}
		paths, _ := filepath.Glob(candidate)
		if paths != nil { // a malformed pattern matches nothing
			return paths
		}
	}
	return nil
}

// lazy compiles a pattern when it is first used: most processes read no file.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
