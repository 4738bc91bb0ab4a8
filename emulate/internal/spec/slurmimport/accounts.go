package slurmimport

import (
	"context"
	"fmt"
	"strings"
)

const associationColumns = "Cluster,Account,ParentName,User,Partition,Share,Priority,QOS,DefaultQOS," +
	"GrpJobs,GrpSubmit,GrpTRES,GrpWall,GrpTRESMins,GrpTRESRunMins,MaxJobs,MaxSubmit,MaxTRES,MaxTRESPerNode,MaxWall,MaxTRESMins"

// importAccounts asks for tables, since only an administrator may run `sacctmgr dump`.
// With woplimits an association shows only its own limits, and not those it inherits.
func (im *importer) importAccounts(ctx context.Context) error {
	err := im.importTable(ctx, accountsFile,
		map[string]string{
			"Cluster": "cluster", "Account": "account", "ParentName": "account", "Par Name": "account", "User": "user",
			"Partition": "partition", "QOS": "qos", "Def QOS": "qos", "DefaultQOS": "qos",
		},
		"assoc", "cluster="+im.cluster, "woplimits", "format="+associationColumns)
	if err != nil {
		return err
	}
	return im.importTable(ctx, qosFile, map[string]string{"Name": "qos", "Preempt": "qos"}, "qos")
}

// importTable writes a table of sacctmgr's. Kinds says which columns hold what kind of name.
func (im *importer) importTable(ctx context.Context, file string, kinds map[string]string, what ...string) error {
	lines, err := ask(ctx, append([]string{"sacctmgr", "-P", "show"}, what...)...)
	if err != nil {
		return err
	}
	if len(lines) == 0 || !strings.Contains(lines[0], "|") {
		return fmt.Errorf("sacctmgr show %s printed no table; the cluster needs slurmdbd", what[0])
	}
	columns := strings.Split(lines[0], "|")
	for row := 1; row < len(lines); row++ {
		cells := strings.Split(lines[row], "|")
		if len(cells) != len(columns) {
			return fmt.Errorf("sacctmgr show %s printed %d fields in line %d, and names %d", what[0], len(cells), row+1, len(columns))
		}
		for i, column := range columns {
			if kind := kinds[column]; kind != "" {
				cells[i] = im.names.within(kind, cells[i])
			}
		}
		lines[row] = strings.Join(cells, "|")
	}
	return im.write(file, lines)
}
