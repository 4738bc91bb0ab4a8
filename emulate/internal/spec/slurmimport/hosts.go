package slurmimport

import (
	"fmt"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// renameHosts returns a list of hosts with the names that they get in the scenario.
func (im *importer) renameHosts(list string) (string, error) {
	if !im.Anonymize || isUnset(list) || list == "ALL" {
		return list, nil
	}
	hosts, err := slurmconf.Hosts(list)
	if err != nil {
		return "", fmt.Errorf("%.60q is no list of hosts: %w", list, err)
	}
	for i, host := range hosts {
		hosts[i] = im.names.of("node", host)
	}
	slices.SortFunc(hosts, slurmconf.CompareHosts)
	return slurmconf.HostList(hosts), nil
}
