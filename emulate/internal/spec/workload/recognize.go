package workload

import (
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// A format is a kind of file and its reader.
type format struct {
	name string
	read func(*lines, *pass) error
}

// Recognizes reports whether a file begins like a log.
func Recognizes(path string) bool {
	text, err := openLines(path)
	if err != nil {
		return false
	}
	defer text.close()
	_, err = recognize(text)
	return err == nil
}

// recognize tells a file's format from its first lines.
func recognize(text *lines) (format, error) {
	head, err := text.head()
	if err != nil {
		return format{}, err
	}
	content := strings.TrimSpace(head)
	switch {
	case content == "":
		return format{}, badinput.Errorf(text.name, 0, "it is empty")
	case content[0] == '<':
		return format{}, badinput.Errorf(text.name, 0, "this is XML, not a workload; give a SimGrid platform as --platform")
	case content[0] == '{' || strings.Contains(content, `"subtime"`) && strings.Contains(content, `"jobs"`):
		return format{"batsim", readBatsim}, nil
	}
	found, swf := findLayout(strings.Split(head, "\n"))
	switch {
	case swf:
		return format{"swf", readSWF}, nil
	case found == nil:
		return format{}, badinput.Errorf(text.name, 0,
			"this is no workload that we know: not SWF, Batsim's JSON, sacct output with its header, "+
				"or a table under a header such as id,submit,nodes,runtime,walltime")
	case isSacct(found.columns):
		return format{"sacct", found.readSacct}, nil
	}
	return format{"csv", found.readCSV}, nil
}

// findLayout returns the layout of a table, or reports that the lines are SWF.
// The header is the line with the most columns that we know, because a title
// above it may have some such words too.
func findLayout(head []string) (best *layout, swf bool) {
	const titleLines, convincing = 50, 3
	tried, comments, numbers := 0, false, false
	for i, line := range head {
		content := strings.TrimSpace(line)
		if content == "" {
			continue
		}
		if l := xdmodLayout(line); l != nil && best == nil {
			l.firstRow = i + 1
			return l, false
		}
		if looksLikeSWF(content) {
			if best != nil && (best.known >= convincing || len(best.columns) == len(splitSWF(nil, []byte(content)))) {
				return best, false
			}
			return nil, true
		}
		if l := headerLayout(head, i); l != nil && l.beats(best) {
			best = l
		}
		words := strings.Fields(content)
		numbers = numbers || len(words) > 1 && isDigits(words[0]) && isDigits(words[1])
		if content[0] == ';' {
			comments = true
		} else if tried++; tried == titleLines {
			break
		}
	}
	// What has no sound row may still be meant as SWF, whose reader says what is wrong.
	return best, best == nil && (comments || numbers)
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
