// Package compose writes the Compose file that puts the actors of a scenario in
// containers. It only writes text, and never talks to Docker.
package compose

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// realSite is the site that the workers of a standing grid make up.
const realSite = "docker"

//go:embed compose.yaml.tmpl
var layout string

// Options say what to write.
type Options struct {
	// Args make `gridstage run` or `gridstage up` load the scenario from the
	// current folder.
	Args []string
	// Live makes a standing grid with a worker, and not a run that ends.
	Live bool
	// Containers is PerDomain, PerActor, or how many containers the actors share.
	Containers string
}

// file is what the template reads.
type file struct {
	Options
	RealSite string
	Hosts    []host
	// Inputs are mounted where they are on this machine, so that every path in the
	// scenario still holds. Dir is the current folder, if they need it.
	Inputs []string
	Dir    string
}

// Write writes the Compose file of a scenario.
func Write(w io.Writer, s *scenario.Scenario, o Options) (err error) {
	if err := load.CheckPortable(s); err != nil {
		return err
	}
	f := file{Options: o, RealSite: realSite}
	plan := compile.Scenario(s, compile.Options{Standing: o.Live})
	cast := plan.Cast()
	if o.Live {
		if err := s.CheckRealSite("--live", realSite); err != nil {
			return err
		}
		cast = append(cast, plan.RealCast(realSite)...)
	}
	if f.Hosts, err = hosts(s, cast, o.Containers); err != nil {
		return err
	}
	for _, path := range load.Inputs(s) {
		if f.Dir, err = os.Getwd(); err != nil {
			return err
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(f.Dir, path)
		}
		path = filepath.Clean(path)
		if !slices.Contains(f.Inputs, path) {
			f.Inputs = append(f.Inputs, path)
		}
	}
	t, err := template.New("").Funcs(template.FuncMap{"quote": quote}).Parse(layout)
	if err != nil {
		return err
	}
	return t.Execute(w, &f)
}

// CheckEvery spaces the checks of hosts to a minute, and to at most one a second in all.
// Each starts a process, which can take a tenth of a second of a core.
func (f *file) CheckEvery() string { return fmt.Sprintf("%ds", max(60, len(f.Hosts))) }

// quote returns text as a YAML string in which Compose expands no variable.
func quote(text string) string {
	// YAML takes some short words, such as "no" and "false", for other things.
	if regexp.MustCompile(`^(--)?[a-z][a-z0-9/=-]*$`).MatchString(text) &&
		!slices.Contains(strings.Fields("y n yes no on off true false null"), text) {
		return text
	}
	quoted, _ := json.Marshal(strings.ReplaceAll(text, "$", "$$")) // no string fails
	return string(quoted)
}
