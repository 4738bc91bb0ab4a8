package slurmimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// importConfig writes a slurm.conf from what the controller says of itself. The real file
// may not be on a login node, and lacks whatever has been changed since it was read.
func (im *importer) importConfig(ctx context.Context) error {
	lines := []string{"# What scontrol says of the cluster, as far as it bears on scheduling."}
	for _, part := range []struct {
		command  string
		describe func(answer []string) ([]string, error)
	}{
		{"scontrol show config", im.describeSettings},
		{"scontrol -a -o show nodes", im.describeNodes},
		{"scontrol -a -o show partitions", im.describePartitions},
		{"scontrol -o show reservations", im.countReservations},
	} {
		answer, err := ask(ctx, strings.Fields(part.command)...)
		if err != nil {
			return err
		}
		more, err := part.describe(answer)
		if err != nil {
			return fmt.Errorf("%s: %w", part.command, err)
		}
		lines = append(lines, more...)
	}
	return im.write(configFile, lines)
}

func (im *importer) describeSettings(answer []string) (lines []string, err error) {
	for _, line := range answer {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		value = strings.TrimSuffix(strings.TrimSuffix(value, " sec"), " min")
		switch key {
		case "ClusterName":
			im.cluster, value = value, im.names.of("cluster", value)
		case "PrivateData":
			im.notePrivacy(strings.Split(value, ","))
		}
		word := im.word(key, value, slurmconf.GlobalRole(key, value))
		if word != "" {
			lines = append(lines, word)
		}
	}
	if im.cluster == "" {
		return nil, errors.New("it names no cluster")
	}
	return lines, nil
}

func (im *importer) notePrivacy(private []string) {
	private = slices.DeleteFunc(private, func(what string) bool {
		return !slices.Contains([]string{"accounts", "jobs", "nodes", "partitions", "users"}, what)
	})
	if len(private) > 0 {
		im.note("the cluster keeps %s private, so only an operator's import is complete", strings.Join(private, " and "))
	}
}

// word returns Key=Value, or "" for a setting that does not bear on scheduling. The value
// of one that is not modelled may be a path or a name, and is of no use to a run.
func (im *importer) word(key, value string, role slurmconf.Role) string {
	switch {
	case role == slurmconf.Irrelevant || isUnset(value):
		return ""
	case role == slurmconf.Unmodelled && im.Anonymize:
		value = "hidden"
	case strings.ContainsAny(value, " \t"):
		value = `"` + strings.ReplaceAll(value, `"`, "'") + `"`
	}
	return key + "=" + strings.ReplaceAll(value, "#", `\#`)
}

func isUnset(value string) bool { return value == "" || value == "(null)" || value == "N/A" }

// fields are the Key=Value words of a line that scontrol prints.
type fields []field

type field struct{ key, value string }

// linesOf splits the lines that begin with a key.
func linesOf(answer []string, first string) (lines []fields) {
	for _, line := range answer {
		if !strings.HasPrefix(line, first+"=") {
			continue
		}
		var f fields
		for word := range strings.FieldsSeq(line) {
			if key, value, ok := strings.Cut(word, "="); ok {
				f = append(f, field{key, value})
			}
		}
		lines = append(lines, f)
	}
	return lines
}

// get returns the first value of a key. Free text, such as a comment, comes last in a line.
func (f fields) get(key string) string {
	for _, field := range f {
		if field.key == key {
			return field.value
		}
	}
	return ""
}

// describeNodes gives equal neighbours one line. Nodes that are down now were probably
// working for most of the log, so they stay in.
func (im *importer) describeNodes(answer []string) (lines []string, err error) {
	nodes := linesOf(answer, "NodeName")
	if len(nodes) == 0 {
		return nil, errors.New("it shows no node")
	}
	slices.SortFunc(nodes, func(a, b fields) int { return slurmconf.CompareHosts(a[0].value, b[0].value) })
	var alike []string
	down := 0
	for i, node := range nodes {
		alike = append(alike, im.names.of("node", node[0].value))
		hardware := im.describeHardware(node)
		if i+1 == len(nodes) || im.describeHardware(nodes[i+1]) != hardware {
			lines = append(lines, "NodeName="+slurmconf.HostList(alike)+" "+hardware)
			alike = nil
		}
		if state := node.get("State"); strings.Contains(state, "DOWN") && !strings.Contains(state, "POWER") || strings.Contains(state, "DRAIN") {
			down++
		}
	}
	im.Nodes = len(nodes)
	if down > 0 {
		im.note("%d of the %d nodes are down or drained now; in the scenario they work", down, len(nodes))
	}
	return lines, nil
}

func (im *importer) describeHardware(node fields) string {
	var words []string
	for _, f := range []field{
		{"CPUs", node.get("CPUTot")},
		{"Sockets", node.get("Sockets")},
		{"CoresPerSocket", node.get("CoresPerSocket")},
		{"ThreadsPerCore", node.get("ThreadsPerCore")},
		{"CoreSpecCount", node.get("CoreSpecCount")},
		{"CpuSpecList", node.get("CPUSpecList")},
		{"RealMemory", node.get("RealMemory")},
		{"MemSpecLimit", node.get("MemSpecLimit")},
		{"Gres", node.get("Gres")},
		{"Features", im.names.within("feature", cmp.Or(node.get("AvailableFeatures"), node.get("Features")))},
		{"Weight", node.get("Weight")},
	} {
		word := im.word(f.key, f.value, slurmconf.Modelled)
		if word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func (im *importer) describePartitions(answer []string) (lines []string, err error) {
	for _, partition := range linesOf(answer, "PartitionName") {
		words := []string{"PartitionName=" + im.names.of("partition", partition[0].value)}
		for _, f := range partition[1:] {
			switch f.key {
			case "Nodes":
				f.value, err = im.renameHosts(f.value)
				if err != nil {
					return nil, err
				}
			case "AllowAccounts":
				f.value = im.names.within("account", f.value)
			case "AllowQos", "QoS":
				f.value = im.names.within("qos", f.value)
			}
			word := im.word(f.key, f.value, slurmconf.PartitionRole(f.key, f.value))
			if word != "" {
				words = append(words, word)
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	im.Partitions = len(lines)
	return lines, nil
}

func (im *importer) countReservations(answer []string) ([]string, error) {
	n := len(linesOf(answer, "ReservationName"))
	if n > 0 {
		im.note("the cluster has %s, and reservations are not modelled", units.Count(n, "reservation"))
	}
	return nil, nil
}
