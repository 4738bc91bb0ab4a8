package compare

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/compare/formats"
)

// A glob is a pattern of files.
type glob string

func (g glob) pattern() string {
	pattern, anchored := strings.CutPrefix(strings.TrimSuffix(string(g), "/"), "/")
	if anchored {
		return pattern
	}
	return "**/" + strings.TrimPrefix(pattern, "./")
}

func (g glob) check(flag string) error {
	if strings.Trim(string(g), "/") == "" || !doublestar.ValidatePattern(g.pattern()) {
		return badinput.Errorf(flag, 0, "%q is no pattern of files; write one such as *.log or logs/**/*.txt", g)
	}
	return nil
}

func (g glob) matches(path string) bool { return doublestar.MatchUnvalidated(g.pattern(), path) }

// covers reports whether g matches path or a folder above it.
func (g glob) covers(path string) bool {
	return g.matches(path) || doublestar.MatchUnvalidated(g.pattern()+"/**", path)
}

// A textRule drops the lines of some files that match, or only the match.
type textRule struct {
	files     glob
	match     *regexp.Regexp
	wholeLine bool
}

// A ruleSet is Rules, checked and joined with their preset.
type ruleSet struct {
	exclude     []glob
	text        []textRule
	filters     []Filter
	formats     []*formats.Format
	maxInflated int64
}

// Check returns the error, if any, that using the rules would give.
func Check(rules Rules) error {
	_, err := compile(rules)
	return err
}

func compile(rules Rules) (*ruleSet, error) {
	s := &ruleSet{}
	switch rules.Preset {
	case "":
	case formats.FreeSurfer:
		s = freesurferRules()
	default:
		return nil, badinput.Errorf("--preset", 0, "%s", badinput.Unknown("preset", rules.Preset, []string{formats.FreeSurfer}))
	}
	s.formats = formats.Under(rules.Preset)
	for _, pattern := range rules.Exclude {
		if err := glob(pattern).check("--exclude"); err != nil {
			return nil, err
		}
		s.exclude = append(s.exclude, glob(pattern))
	}
	for _, f := range rules.Filters {
		if err := glob(f.Files).check("--filter"); err != nil {
			return nil, err
		}
		if len(f.Command) == 0 {
			return nil, badinput.Errorf("--filter", 0, "the filter of %s has no command", f.Files)
		}
	}
	if rules.MaxInflated < 0 {
		return nil, badinput.Errorf("--max-inflated", 0, "give a size above 0")
	}
	s.filters, s.maxInflated = rules.Filters, rules.MaxInflated
	if err := s.addText("--ignore", rules.Ignore, true); err != nil {
		return nil, err
	}
	return s, s.addText("--mask", rules.Mask, false)
}

func (s *ruleSet) addText(flag string, expressions []string, wholeLine bool) error {
	for _, expression := range expressions {
		match, err := regexp.Compile(expression)
		if err != nil {
			return badinput.Errorf(flag, 0, "%v", err)
		}
		// An unset shell variable would otherwise make all texts the same.
		if expression == "" {
			return badinput.Errorf(flag, 0, "the expression is empty, and would match every line")
		}
		s.text = append(s.text, textRule{"*", match, wholeLine})
	}
	return nil
}

func (s *ruleSet) excludes(path string) bool {
	return slices.ContainsFunc(s.exclude, func(g glob) bool { return g.covers(path) })
}

// Describe returns a line for each thing that the rules leave out.
func Describe(rules Rules) ([]string, error) {
	s, err := compile(rules)
	if err != nil {
		return nil, err
	}
	lines := []string{"archives: times, owners, permissions, order and compression"}
	for _, f := range s.formats {
		if f.Context != "" {
			lines = append(lines, f.Name+": "+f.Context)
		}
	}
	for _, g := range s.exclude {
		lines = append(lines, string(g)+": everything")
	}
	for _, t := range s.text {
		what := "text"
		if t.wholeLine {
			what = "lines"
		}
		lines = append(lines, string(t.files)+": "+what+" matching "+t.match.String())
	}
	for _, f := range s.filters {
		lines = append(lines, f.Files+": whatever is not printed by "+strings.Join(f.Command, " "))
	}
	return lines, nil
}

// lineEditor returns a function that applies the rules for a file to one of its lines.
func (s *ruleSet) lineEditor(path string) func(line []byte) (edited []byte, keep bool) {
	rules := slices.DeleteFunc(slices.Clone(s.text), func(t textRule) bool { return !t.files.matches(path) })
	return func(line []byte) ([]byte, bool) { return applyRules(rules, line) }
}

// applyRules edits a line. The rules see it without its end.
func applyRules(rules []textRule, line []byte) (_ []byte, keep bool) {
	body := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	for _, t := range rules {
		if t.wholeLine && t.match.Match(body) {
			return nil, false
		}
	}
	end := line[len(body):]
	for _, t := range rules {
		if !t.wholeLine && t.match.Match(body) {
			body = t.match.ReplaceAllLiteral(body, formats.Masked)
			line = slices.Concat(body, end)
		}
	}
	return line, true
}
