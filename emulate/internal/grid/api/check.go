package api

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/protocol"
)

// IsBatchName reports whether a batch may have this name.
func IsBatchName(name string) bool {
	_, isID := ParseID(name)
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && (i == 0 || !strings.ContainsRune("._-", r)) {
			return false
		}
	}
	return !isID && name != "" && utf8.RuneCountInString(name) <= 100
}

// Check returns bad input for a submission that no grid could take.
func (s *Submission) Check() error {
	if s.Batch != "" && !IsBatchName(s.Batch) {
		return badinput.Errorf("--name", 0, "%q cannot name a batch; use up to 100 letters, digits, dots, dashes and underscores, and not digits alone", s.Batch)
	}
	if len(s.Jobs) == 0 || s.Nonce == "" {
		return badinput.Errorf("", 0, "there is no job to submit")
	}
	names := map[string]bool{}
	for i := range s.Jobs {
		r := &s.Jobs[i]
		switch {
		case s.Batch != "" && names[r.Name]:
			return r.Errorf("it is in the batch twice")
		case r.Spec.Nodes < 1 || r.Spec.Retries < 0 || r.Spec.Walltime < 0 || r.Spec.Runtime < 0 || r.Spec.Submit < 0:
			return r.Errorf("it needs at least one node, and no negative time or retries")
		case r.Spec.Command != nil:
			if err := CheckCommand(r.Spec.Command); err != nil {
				return r.Errorf("%v", err)
			}
		}
		names[r.Name] = true
	}
	return nil
}

// RefuseChanged returns the error for a batch that is submitted again with other
// work for these jobs, which have succeeded or are under way.
func RefuseChanged(batch string, changed []ID) error {
	which := "job " + changed[0].String()
	if len(changed) > 1 {
		which += fmt.Sprintf(" and %d more", len(changed)-1)
	}
	return badinput.Errorf("", 0, "batch %s already has %s with another command or other inputs, so nothing was submitted; "+
		"add --rerun-changed to replace what differs, or use a new --name", batch, which)
}

// Errorf returns bad input that names the job, if it has a name.
func (r *Request) Errorf(format string, args ...any) error {
	if r.Name == "" {
		return badinput.Errorf("", 0, format, args...)
	}
	return badinput.Errorf("", 0, "job %q: %s", r.Name, fmt.Sprintf(format, args...))
}

// CheckCommand says why a worker would refuse a command.
func CheckCommand(c *protocol.Command) error {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return errors.New("the command is empty")
	}
	if slices.ContainsFunc(slices.Concat(c.Args, c.Outputs), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return errors.New("an argument or a file's name holds a NUL byte")
	}
	for _, name := range c.Outputs {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the output %q is outside the job's folder; give a path within it", name)
		}
	}
	return CheckEnv(c.Env)
}

// CheckEnv says which pair is not KEY=VALUE. It does not quote the pair, which
// may be secret.
func CheckEnv(env []string) error {
	for i, pair := range env {
		if strings.Index(pair, "=") < 1 || strings.Contains(pair, "\x00") {
			return fmt.Errorf("variable %d of the environment is not KEY=VALUE", i+1)
		}
	}
	return nil
}
