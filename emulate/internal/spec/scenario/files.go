package scenario

import (
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// DataFile is a file that jobs take as input.
type DataFile struct {
	yamldoc.Place
	Name     string      `yaml:"name"`
	Size     units.Bytes `yaml:"size"`
	Replicas []string    `yaml:"replicas"`
}

func (s *Scenario) checkFiles() error {
	s.fileNames = yamldoc.Names{}
	for _, f := range s.Files {
		if f.Name == "" || !f.Has("size") || len(f.Replicas) == 0 {
			return f.At("").Errorf("a file needs a name, a size and replicas, such as {name: atlas, size: 12.5GB, replicas: [a]}")
		}
		if err := s.fileNames.Add(f.Place, "file", f.Name); err != nil {
			return err
		}
		for i, replica := range f.Replicas {
			if _, err := s.site(f.At("replicas").Items[i], replica); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkInputs refuses a name that is not among the files. List is where the names were written.
func (s *Scenario) checkInputs(list *yamldoc.Node, names []string) error {
	for i, name := range names {
		if s.fileNames[name] != nil {
			continue
		}
		// Files may have grown since it was checked, by those of the workflows.
		var known []string
		for _, f := range s.Files {
			known = append(known, f.Name)
		}
		if err := oneOf(list.Items[i], "file", name, known...); err != nil {
			return err
		}
	}
	return nil
}
