package slurmimport

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	return joinHosts(hosts), nil
}

// joinHosts writes names as a list, with a range for those that count up.
func joinHosts(hosts []string) string {
	var parts []string
	for len(hosts) > 0 {
		prefix := strings.TrimRight(hosts[0], "0123456789")
		digits := hosts[0][len(prefix):]
		first, err := strconv.ParseInt(digits, 10, 32)
		n := 1
		for err == nil && n < len(hosts) && hosts[n] == fmt.Sprintf("%s%0*d", prefix, len(digits), int(first)+n) {
			n++
		}
		if n == 1 {
			parts = append(parts, hosts[0])
		} else {
			parts = append(parts, fmt.Sprintf("%s[%s-%s]", prefix, digits, hosts[n-1][len(prefix):]))
		}
		hosts = hosts[n:]
	}
	return strings.Join(parts, ",")
}
