package platform

import (
	"bytes"
	_ "embed" // for the built-in platforms
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

var (
	//go:embed grid5000.yaml
	grid5000 []byte
	//go:embed das3.yaml
	das3 []byte

	builtins = map[string][]byte{"grid5000": grid5000, "das3": das3}
)

// Builtins lists the names of the built-in platforms.
func Builtins() []string { return slices.Sorted(maps.Keys(builtins)) }

// Read returns the document of the platform that a scalar names: a built-in
// one, or a file relative to dir. Notes say what was approximated or ignored.
func Read(name *yamldoc.Node, dir string) (n *yamldoc.Node, notes []string, err error) {
	if text, ok := builtins[name.Text]; ok {
		n, err = yamldoc.Parse(name.Text, text)
		return n, nil, err
	}
	path := textfile.In(dir, name.Text)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != textfile.Stdin {
		return nil, nil, name.Errorf("platform %q is no file, and not one of the built-in %s", path, strings.Join(Builtins(), ", "))
	}
	// Whoever reads the file reports what fails here.
	head, _ := textfile.Head(path, 128<<10)
	if IsSimGrid(head) {
		return readSimGrid(path)
	}
	if slurmconf.Recognizes(head) {
		cluster, err := slurmconf.Read(path)
		if err != nil {
			return nil, nil, err
		}
		return cluster.Platform, cluster.Notes, nil
	}
	n, err = yamldoc.Read(path)
	if err == nil && n.Get("sites") == nil {
		err = n.Errorf("this is no platform: neither SimGrid's XML, nor a slurm.conf, nor YAML with the key sites")
	}
	return n, nil, err
}

// IsSimGrid reports whether a text begins like XML.
func IsSimGrid(head []byte) bool {
	head = bytes.TrimSpace(head)
	return bytes.HasPrefix(head, []byte("<")) && !bytes.HasPrefix(head, []byte("<<"))
}
