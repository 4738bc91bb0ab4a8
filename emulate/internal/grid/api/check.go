package api

import (
	"cmp"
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

// IsUserName reports whether a user may have this name.
func IsUserName(name string) bool { return IsBatchName("u"+name) && name != "" }

// BatchOf returns the name that a user's batch has in the grid. Each named user has
// names of their own, and others write them as USER:BATCH.
func BatchOf(user, batch string) string {
	if user == "" || batch == "" || strings.Contains(batch, ":") {
		return batch
	}
	return user + ":" + batch
}

// PlainBatch returns the name of a batch without that of its user.
func PlainBatch(batch string) string { return batch[strings.Index(batch, ":")+1:] }

// These bound the jobs that one job waits for, and that all of a submission do.
const (
	maxAfter        = 50_000
	MaxDependencies = 1_000_000
)

// Check returns bad input for a submission that no grid could take.
func (s *Submission) Check() error {
	if s.Batch != "" && !IsBatchName(s.Batch) {
		return badinput.Errorf("--name", 0, "%q cannot name a batch; use up to 100 letters, digits, dots, dashes and underscores, and not digits alone", s.Batch)
	}
	if len(s.Jobs) == 0 || s.Nonce == "" {
		return badinput.Errorf("", 0, "there is no job to submit")
	}
	names, dependencies := map[string]bool{}, 0
	for i := range s.Jobs {
		r := &s.Jobs[i]
		dependencies += len(r.After)
		switch {
		case len(r.After) > maxAfter || dependencies > MaxDependencies:
			return r.Errorf("too many jobs wait for too many others; put one job between the two stages")
		case slices.ContainsFunc(r.After, func(d Dependency) bool { return d.Earlier < 0 || d.Earlier > i }):
			return r.Errorf("it waits for a job that does not come before it")
		case s.Batch != "" && names[r.Name]:
			return r.Errorf("it is in the batch twice")
		case r.Spec.Nodes < 1 || r.Spec.Retries < 0 || r.Spec.Walltime < 0 || r.Spec.Runtime < 0 || r.Spec.Submit < 0:
			return r.Errorf("it needs at least one node, and no negative time or retries")
		case r.Spec.Command != nil:
			if err := cmp.Or(CheckCommand(r.Spec.Command), CheckNeeds(&r.Spec)); err != nil {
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

// MaxGPUs and maxMemory bound those of a worker, and so of a process.
const (
	MaxGPUs   = 1024
	maxMemory = 1 << 50
)

// CheckNeeds says why no worker could give a command what it asks for.
func CheckNeeds(job *protocol.Job) error {
	n, c := cmp.Or(job.Needs, new(protocol.Needs)), job.Command
	switch {
	case job.To == protocol.Koala && (job.Needs != nil || c.MPI || c.Image != ""):
		return errors.New("KOALA claims single slots of any worker, so its jobs cannot have cores, memory, GPUs, features, MPI or an image; give the job to meta or a site")
	case c.MPI && c.Image != "":
		return errors.New("an MPI job cannot run in containers; leave out the image")
	case n.Tasks != 0 || n.CoreMemory != 0 || n.Exclusive:
		return errors.New("a command cannot have tasks, core_memory or exclusive; give nodes, and the cores and memory of each process")
	case n.Cores < 0 || n.Cores > MaxSlots:
		return fmt.Errorf("a process can have from 1 to %d cores, not %d", MaxSlots, n.Cores)
	case n.GPUs < 0 || n.GPUs > MaxGPUs:
		return fmt.Errorf("a process can have from 0 to %d GPUs, not %d", MaxGPUs, n.GPUs)
	case n.Memory != 0 && (n.Memory < 1<<20 || n.Memory > maxMemory):
		return errors.New("the memory of a process is from 1MiB to 1PiB; write it with its unit, such as 4GiB")
	case slices.ContainsFunc(n.Features, func(f string) bool { return f == "" || strings.ContainsAny(f, "@, ") }):
		return errors.New("a feature is a word without @, commas or spaces; give several one by one")
	case strings.HasPrefix(c.Image, "-") || strings.Contains(c.Image, "\x00"):
		return fmt.Errorf("%q cannot name an image", c.Image)
	}
	return nil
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
