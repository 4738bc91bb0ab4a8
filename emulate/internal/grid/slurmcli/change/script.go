package change

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/getopt"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// longestScript is Slurm's default for the size of a script.
const longestScript = 4 << 20

// A script is what sbatch submits.
type script struct {
	// name is the job's unless an option says otherwise. path is empty if there is no file.
	name, path string
	args       []string
	text       []byte
}

// readScript returns the command of --wrap, the file that the operands begin with, or else
// standard input.
func readScript(c *command.Call, options command.Given, operands []string) (*script, error) {
	switch {
	case slices.Contains(operands[:min(len(operands), 1)], ":"):
		return nil, command.Unsupported("heterogeneous jobs")
	case options.Has("wrap") && len(operands) > 0:
		return nil, c.Failf("Script arguments not permitted with --wrap option")
	case options.Has("wrap"):
		return &script{name: "wrap", text: []byte("#!/bin/sh\n" + options.Last("wrap") + "\n")}, nil
	}
	s, source := &script{name: "sbatch"}, c.Stdin
	if len(operands) > 0 {
		s = &script{name: filepath.Base(operands[0]), path: findScript(c, operands[0]), args: operands[1:]}
		file, err := os.Open(s.path)
		if err != nil {
			return nil, c.Failf("Unable to open file %s", operands[0])
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	s.text, _ = io.ReadAll(io.LimitReader(source, longestScript+1)) // to Slurm, what cannot be read is empty
	complaints := s.faults()
	for _, line := range complaints {
		c.Errorf("%s", line)
	}
	if len(complaints) > 0 {
		return nil, command.Failed
	}
	return s, nil
}

// findScript looks for a bare name in this folder, and then along PATH.
func findScript(c *command.Call, name string) string {
	if strings.HasPrefix(name, ".") || filepath.IsAbs(name) {
		return name
	}
	for _, dir := range append([]string{"."}, filepath.SplitList(c.Getenv("PATH"))...) {
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return name
}

// faults returns the lines with which Slurm rejects a text that is no script.
func (s *script) faults() []string {
	switch {
	case len(s.text) == 0:
		return []string{"Batch script is empty!"}
	case len(bytes.TrimSpace(s.text)) == 0:
		return []string{"Batch script contains only whitespace!"}
	case !bytes.HasPrefix(s.text, []byte("#!")):
		return []string{
			"This does not look like a batch script.  The first",
			"line must start with #! followed by the path to an interpreter.",
			"For instance: #!/bin/sh",
		}
	case bytes.ContainsRune(s.text, 0):
		return []string{"The Slurm controller does not allow scripts that", `contain a NULL character '\0'.`}
	case bytes.Contains(s.text, []byte("\r\n")):
		return []string{`Batch script contains DOS line breaks (\r\n)`, `instead of expected UNIX line breaks (\n).`}
	case len(s.text) > longestScript:
		return []string{"Batch job submission failed: Pathname of a file, directory or other parameter too long"}
	}
	return nil
}

// directives returns the words of the lines that begin with a mark, such as #SBATCH, among
// the comments at the script's head.
func (s *script) directives(c *command.Call, marks ...string) (words []string, err error) {
	number := 0
	for line := range strings.Lines(string(s.text)) {
		number++
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
			break
		}
		i := slices.IndexFunc(marks, func(mark string) bool { return strings.HasPrefix(line, mark) })
		if i < 0 {
			continue
		}
		more, open, rest := splitDirective(strings.TrimSuffix(line[len(marks[i]):], "\n"))
		if open != 0 {
			return nil, c.Fatalf("%s: line %d: Unmatched `%c` in [%s]", s.name, number, open, rest)
		}
		words = append(words, more...)
	}
	return words, nil
}

// splitDirective splits a line at blanks outside quotes, up to a comment. A backslash
// protects any character but a blank. An empty word ends the line. It also returns a
// quote that was left open, and what follows the last whole word.
func splitDirective(line string) (words []string, open rune, rest string) {
	var word strings.Builder
	begun, escaped := false, false
	rest = line
	for i, r := range line + " " {
		switch {
		case open == 0 && (unicode.IsSpace(r) || r == '#' && !escaped):
			if word.Len() > 0 {
				words, rest = append(words, word.String()), line[i:]
			}
			if r == '#' || begun && word.Len() == 0 {
				return words, 0, rest
			}
			word.Reset()
			begun, escaped = false, false
			continue
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\':
			escaped = true
		case r == open:
			open = 0
		case open == 0 && (r == '"' || r == '\''):
			open = r
		default:
			word.WriteRune(r)
		}
		begun = true
	}
	return words, open, rest
}

// options returns those of the script's #SBATCH lines.
func (s *script) options(c *command.Call, table getopt.Table) (command.Given, error) {
	if old, _ := s.directives(c, "#SLURM"); len(old) > 0 {
		c.Errorf("Change from #SLURM to #SBATCH in your script and verify the options are valid in sbatch")
	}
	words, err := s.directives(c, "#SBATCH", "#SLURM")
	if err != nil {
		return nil, err
	}
	options, stray, err := table.ParseLeading(words)
	if err := checkValues(c, options); err != nil {
		return nil, err
	}
	switch {
	case err != nil:
		return nil, c.BadUsage(err, badOption)
	case len(stray) > 0 && (stray[0] == "hetjob" || stray[0] == "packjob"):
		return nil, command.Unsupported("heterogeneous jobs")
	case len(stray) > 0:
		return nil, failOption(c, "Invalid directive found in batch script: %s", stray[0])
	}
	return options, nil
}

// refuseForeignDirectives fails for the lines of other batch systems, which Slurm would obey.
func (s *script) refuseForeignDirectives(c *command.Call) error {
	for _, mark := range []string{"#PBS", "#BSUB"} {
		words, err := s.directives(c, mark)
		if err != nil {
			return err
		}
		if len(words) > 0 {
			return command.Unsupported(mark + " lines; --ignore-pbs skips them")
		}
	}
	return nil
}

var emulationOptions = getopt.Table{{Long: "runtime", Arg: getopt.Required}, {Long: "exit", Arg: getopt.Required}}

// emulation returns how a #GRIDSTAGE line wants the job to go in place of running it, or nil.
func (s *script) emulation(c *command.Call) (*standin.Emulated, error) {
	words, err := s.directives(c, "#GRIDSTAGE")
	if len(words) == 0 {
		return nil, err
	}
	options, stray, err := emulationOptions.Parse(words)
	runtime, runtimeOK := form.Span(command.Given(options).Last("runtime"))
	code, codeOK := form.Number(cmp.Or(command.Given(options).Last("exit"), "0"))
	if err != nil || len(stray) > 0 || !runtimeOK || !codeOK || code > 255 {
		return nil, fmt.Errorf("%s: cannot read #GRIDSTAGE %s; write it as #GRIDSTAGE --runtime=H:M:S [--exit=N]", s.name, strings.Join(words, " "))
	}
	return &standin.Emulated{Runtime: runtime, ExitCode: code}, nil
}
