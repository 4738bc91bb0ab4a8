package scenario

import (
	"cmp"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/actors/dynaco"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// External is a scheduler in another process. Its name stands wherever a
// policy's does.
type External struct {
	yamldoc.Place
	Name string `yaml:"name"`
	// Command starts it. Without one it attaches by itself, and finds out how
	// from the file Attach.
	Command Argv   `yaml:"command"`
	Attach  string `yaml:"attach"`
	// Listen is the loopback address or the Unix socket to which it attaches.
	Listen string `yaml:"listen"`
	// Timeout is the wall-clock time that it has for each answer, and to attach.
	// Zero is no limit.
	Timeout protocol.Duration `yaml:"timeout"`

	// Dir is the folder to which its paths are relative.
	Dir string
	// Recorded says that a trace names it, and not the user.
	Recorded bool
}

const defaultTimeout = protocol.Minute

// Patience returns Timeout as a wall-clock duration.
func (e *External) Patience() time.Duration {
	const longest = 365 * protocol.Day
	return time.Duration(min(e.Timeout, longest)) * time.Microsecond
}

// Path resolves a path that was written beside the scheduler's name.
func (e *External) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Dir, path)
}

// Socket returns where to listen, as net.Listen takes it.
func (e *External) Socket() (network, address string) {
	if path, ok := strings.CutPrefix(e.Listen, "unix:"); ok {
		return "unix", e.Path(path)
	}
	return "tcp", cmp.Or(e.Listen, "127.0.0.1:0")
}

// Argv is a program and its arguments. Written as one string, it is for sh.
type Argv []string

// DecodeNode implements yamldoc.Decoder.
func (a *Argv) DecodeNode(n *yamldoc.Node) error {
	if n.Kind != yamldoc.List && n.Kind != yamldoc.Scalar {
		return n.Errorf("write a command as a list, such as [python3, scheduler.py], or as one string")
	}
	if n.Kind == yamldoc.Scalar {
		*a = Argv{"sh", "-c", n.Text}
		return nil
	}
	return yamldoc.Decode(n, (*[]string)(a))
}

// policies lists the names that may stand for a policy of type T.
func policies[T any](s *Scenario) []string {
	names := actors.Names[T](s.Registry)
	for _, e := range s.External {
		names = append(names, e.Name)
	}
	return names
}

// yieldingPolicies are metascheduler policies that give way to an outside scheduler of
// the same name, since the first release left their names to users.
var yieldingPolicies = []string{"least-loaded", "random"}

// MetaPolicy returns the metaschedulers' policy as protocol.MetaConfig names it.
func (s *Scenario) MetaPolicy() string {
	name := s.Meta.Policy
	if slices.Contains(yieldingPolicies, name) && slices.ContainsFunc(s.External, func(e External) bool { return e.Name == name }) {
		return "external:" + name
	}
	return name
}

func (s *Scenario) checkExternal() error {
	taken := slices.Concat(actors.Names[policy.NewBatch](s.Registry), actors.Names[policy.NewMeta](s.Registry),
		actors.Names[policy.NewPlacement](s.Registry), actors.Names[policy.NewResize](s.Registry),
		actors.Names[dynaco.NewDecider](s.Registry))
	taken = slices.DeleteFunc(taken, func(name string) bool { return slices.Contains(yieldingPolicies, name) })
	for i := range s.External {
		e := &s.External[i]
		if err := platform.CheckName(e.At("name"), "scheduler", e.Name); err != nil {
			return err
		}
		if slices.Contains(taken, e.Name) {
			return e.At("name").Errorf("the name %q is taken; give the scheduler another", e.Name)
		}
		taken = append(taken, e.Name)
		if err := e.check(s.Name); err != nil {
			return err
		}
	}
	return nil
}

func (e *External) check(scenario string) error {
	key := "command"
	if e.Attach != "" {
		key = "attach"
	}
	switch {
	case (len(e.Command) > 0) == (e.Attach != ""):
		return e.At(key).Errorf("scheduler %q needs either a command to start it, or attach: FILE if it starts by itself", e.Name)
	case e.Listen != "" && e.Attach == "":
		return e.At("listen").Errorf("listen is for a scheduler that attaches; a command uses its standard input and output")
	}
	network, address := e.Socket()
	if network == "tcp" {
		if a, err := netip.ParseAddrPort(address); err != nil || !a.Addr().IsLoopback() {
			return e.At("listen").Errorf("listen is %q; give a loopback address such as 127.0.0.1:7000, or unix:PATH", e.Listen)
		}
	}
	if !e.Has("timeout") {
		e.Timeout = defaultTimeout
	}
	// Only a value that was written in a file has a line, and only one that
	// Restore read has the scenario's name for its file.
	at := e.At(key)
	e.Dir, e.Recorded = ".", at.Line == 0 && at.File == scenario
	if at.Line > 0 {
		e.Dir = filepath.Dir(at.File)
	}
	return nil
}
