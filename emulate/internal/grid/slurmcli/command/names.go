package command

import (
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

// Clusters returns those that a value of --clusters names, or without one the default.
// Slurm looks the names up in its database, so they need accounting to be up.
func (c *Call) Clusters(overview *standin.Overview, names []string) ([]*standin.Cluster, error) {
	if len(names) == 0 {
		return []*standin.Cluster{&overview.Clusters[0]}, nil
	}
	if overview.AccountingDown {
		return nil, c.NoDatabase(overview, "Sending PersistInit msg", "DBD_GET_CLUSTERS failure")
	}
	for _, name := range names {
		if len(ClustersNamed(overview, name)) == 0 {
			c.Errorf("No cluster '%s' known by database.", name)
		}
	}
	clusters := ClustersNamed(overview, names...)
	if len(clusters) == 0 {
		c.Errorf("'%s' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.",
			strings.Join(names, ","))
		return nil, Failed
	}
	return clusters, nil
}

// ClustersNamed returns the clusters that have one of the names, which may be "all".
func ClustersNamed(overview *standin.Overview, names ...string) (clusters []*standin.Cluster) {
	for i, cluster := range overview.Clusters {
		fits := func(name string) bool { return strings.EqualFold(name, "all") || strings.EqualFold(name, cluster.Name) }
		if slices.ContainsFunc(names, fits) {
			clusters = append(clusters, &overview.Clusters[i])
		}
	}
	return clusters
}

// NoDatabase prints the lines with which every command begins that finds accounting down,
// and then the command's own.
func (c *Call) NoDatabase(overview *standin.Overview, more ...string) error {
	c.Errorf("slurm_persist_conn_open_without_init: failed to open persistent connection to host:%s:6819: Connection refused",
		overview.Owner.Host)
	c.Errorf("Sending PersistInit msg: Connection refused")
	for _, line := range more {
		c.Errorf("%s: Connection refused", line)
	}
	return Failed
}

// UserNamed returns the name of a user who is given by name or by number, and whether the
// machine or the grid knows them. A user of the background load may be known to neither
// before one of their jobs has ended.
func UserNamed(overview *standin.Overview, given string) (name string, known bool) {
	if given == overview.Owner.User || given == strconv.Itoa(overview.Owner.UID) {
		return overview.Owner.User, true
	}
	for _, cluster := range overview.Clusters {
		for _, member := range cluster.Accounting.Members {
			known = known || member.User == given
		}
		for _, usage := range cluster.Usage {
			known = known || usage.User == given
		}
	}
	if known {
		return given, true
	}
	if account, err := user.LookupId(given); err == nil {
		return account.Username, true
	}
	if _, err := strconv.ParseUint(given, 10, 32); err == nil {
		return given, true
	}
	_, err := user.Lookup(given)
	return given, err == nil
}

// Abbreviates reports whether word is the beginning of name, in whichever case, and has at
// least that many letters.
func Abbreviates(word, name string, least int) bool {
	return len(word) >= least && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}
