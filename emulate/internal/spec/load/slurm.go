package load

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// writeOutSlurm turns a platform that is a slurm.conf, and the files of accounts, into
// ordinary values of the document. Their batch settings lie under the scenario's own. It
// comes before all other settings, which it returns, so that those can change any value.
func (r *Request) writeOutSlurm(root *yamldoc.Node, settings []yamldoc.Setting) (_ *yamldoc.Node, rest []yamldoc.Setting, notes []string, err error) {
	name, replaced := root.Get("platform"), -1
	for i, s := range settings {
		if slices.Equal(s.Path, []string{"platform"}) {
			name, replaced = s.Value, i
		}
	}
	cluster, err := r.readCluster(name)
	if err != nil {
		return nil, nil, nil, err
	}
	for i, s := range settings {
		switch {
		case s.Path[0] == "accounts":
			root, err = root.With(s.Path, s.Value)
			if err != nil {
				return nil, nil, nil, err
			}
		case s.Path[0] != "platform" || cluster == nil || i > replaced:
			rest = append(rest, s)
		}
	}
	var batch *yamldoc.Node
	if cluster != nil {
		root, batch, notes = withKey(root, "platform", cluster.Platform), cluster.Batch, cluster.Notes
		r.conf.NodeNames, r.conf.Settings, r.conf.Chips = cluster.NodeNames, cluster.Settings, cluster.Chips
		r.conf.GPUTypes = cluster.GPUTypes
	}
	if files := root.Get("accounts"); files != nil {
		accounts, more, err := r.readAccounts(cluster, files)
		if err != nil {
			return nil, nil, nil, err
		}
		root, batch, notes = withKey(root, "accounts", &yamldoc.Node{}), overlay(batch, accounts), append(notes, more...)
	}
	if batch != nil {
		root = withKey(root, "batch", overlay(batch, root.Get("batch")))
	}
	return root, rest, notes, nil
}

// readCluster returns nil unless a platform's value names a slurm.conf.
func (r *Request) readCluster(name *yamldoc.Node) (*slurmconf.Cluster, error) {
	if name == nil || name.Kind != yamldoc.Scalar || slices.Contains(platform.Builtins(), name.Text) {
		return nil, nil
	}
	path := textfile.In(r.dirOf(name), name.Text)
	head, _ := textfile.Head(path, 128<<10) // the reader of other platforms reports what fails
	if !slurmconf.Recognizes(head) {
		return nil, nil
	}
	return slurmconf.Read(path)
}

func (r *Request) readAccounts(cluster *slurmconf.Cluster, files *yamldoc.Node) (*yamldoc.Node, []string, error) {
	names := files.Items
	if files.Kind != yamldoc.List {
		names = []*yamldoc.Node{files}
	}
	var paths []string
	for _, name := range names {
		if name.Kind != yamldoc.Scalar {
			return nil, nil, name.Errorf("accounts lists files that sacctmgr wrote; write accounts of your own under batch.accounts")
		}
		paths = append(paths, textfile.In(r.dirOf(name), name.Text))
	}
	return slurmconf.ReadAccounts(cluster, paths...)
}

// withKey sets a key of a mapping.
func withKey(mapping *yamldoc.Node, key string, value *yamldoc.Node) *yamldoc.Node {
	changed, _ := mapping.With([]string{key}, value) // only a scalar or a list can fail
	return changed
}

// overlay returns the values of top laid over those of base. Either may be nil. Mappings
// are merged by key, and lists of mappings by name.
func overlay(base, top *yamldoc.Node) *yamldoc.Node {
	switch {
	case base == nil || top == nil:
		return cmp.Or(top, base)
	case base.Kind == yamldoc.Mapping && top.Kind == yamldoc.Mapping:
		for _, key := range base.Keys {
			value := overlay(base.Get(key.Text), top.Get(key.Text))
			if value != nil {
				top = withKey(top, key.Text, value)
			}
		}
	case base.Kind == yamldoc.List && top.Kind == yamldoc.List && len(top.Items) > 0 && top.Items[0].Kind == yamldoc.Mapping:
		return overlayList(base, top)
	}
	return top
}

func overlayList(base, top *yamldoc.Node) *yamldoc.Node {
	merged := *top
	merged.Items = slices.Clone(base.Items)
	for _, item := range top.Items {
		i := slices.IndexFunc(base.Items, func(other *yamldoc.Node) bool {
			return item.Get("name") != nil && other.Get("name") != nil && item.Get("name").Text == other.Get("name").Text
		})
		if i < 0 {
			merged.Items = append(merged.Items, item)
		} else {
			merged.Items[i] = overlay(base.Items[i], item)
		}
	}
	return &merged
}
