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
	// JSON may be meant though a comment comes first, and its readers then say what is wrong.
	case content[0] == '{', hasKey(content, "subtime") && hasKey(content, "jobs"), hasKey(content, "schemaVersion") && hasKey(content, "workflow"):
		return jsonFormat(content), nil
	}
	headLines := strings.Split(head, "\n")
	comments := strings.ToLower(strings.Join(leadingComments(headLines), "\n"))
	switch {
	case strings.Contains(comments, "owf format") || strings.Contains(comments, "oar trace workload"):
		return format{"owf", refuseOWF}, nil
	case strings.Contains(comments, "origsiteid") && strings.Contains(comments, "reqnprocs"):
		return format{"gwf", readGWF}, nil
	}
	found, fields := findLayout(headLines)
	switch {
	case fields == gwfFields:
		return format{"gwf", readGWF}, nil
	case fields > 0:
		return format{"swf", readSWF}, nil
	case found == nil:
		return format{}, badinput.Errorf(text.name, 0,
			"this is no workload that we know: not SWF, Batsim's JSON, WfFormat, sacct output with its header, "+
				"or a table under a header such as id,submit,nodes,runtime,walltime")
	case found.isSacct(found.firstCells(headLines)):
		return format{"sacct", found.readSacct}, nil
	}
	return format{"csv", found.readCSV}, nil
}

func refuseOWF(_ *lines, p *pass) error {
	return p.errorf(0, "this is a trace of OAR in its own format (OWF), whose fields are not those of SWF; export it as SWF")
}

func hasKey(json, key string) bool { return strings.Contains(json, `"`+key+`"`) }

// jsonFormat goes by the keys in the beginning of a text. Batsim's reader is the one
// that refuses what nobody reads.
func jsonFormat(head string) format {
	has := func(key string) bool { return hasKey(head, key) }
	switch {
	case has("subtime") || has("nb_res") || has("profiles"):
	case has("workflow") && (has("schemaVersion") || has("specification") || has("execution")):
		return format{workflowFormat, readWorkflow}
	case has("job_id") && has("submission") || has("meta") && has("plugin"):
		return format{"sacct-json", readSacctJSON}
	}
	return format{"batsim", readBatsim}
}

// leadingComments returns the comments before the first other line.
func leadingComments(head []string) (comments []string) {
	for _, line := range head {
		content := strings.TrimSpace(line)
		if content != "" && content[0] != ';' && content[0] != '#' {
			break
		}
		comments = append(comments, content)
	}
	return comments
}

// findLayout returns the layout of a table, or else the number of fields in the first row of SWF.
// The header is the line with the most columns that we know, because a title
// above it may have some such words too.
func findLayout(head []string) (best *layout, fields int) {
	const titleLines, convincing = 50, 3
	tried, comments, numbers := 0, false, false
	for i, line := range head {
		content := strings.TrimSpace(line)
		if content == "" {
			continue
		}
		xdmod := xdmodLayout(line)
		if xdmod != nil && best == nil {
			xdmod.firstRow = i + 1
			return xdmod, 0
		}
		if looksLikeSWF(content) {
			n := len(splitSWF(nil, []byte(content)))
			if best != nil && (best.known >= convincing || len(best.columns) == n) {
				return best, 0
			}
			return nil, n
		}
		l := headerLayout(head, i)
		if l != nil && l.beats(best) {
			best = l
		}
		words := strings.Fields(content)
		numbers = numbers || len(words) > 1 && isDigits(words[0]) && isDigits(words[1])
		comments = comments || content[0] == ';'
		tried += oneIf(content[0] != ';')
		if tried == titleLines {
			break
		}
	}
	// What has no sound row may still be meant as SWF, whose reader says what is wrong.
	if best == nil && (comments || numbers) {
		return nil, swfFields
	}
	return best, 0
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}
