package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// A managed is a line of sacctmgr. That of a QOS or a resource has an association with only
// a cluster and an id.
type managed struct {
	*association
	// name is that of the user, account, QOS, cluster or resource, and kind the resource's type.
	name, kind string
	qos        *protocol.QOS
}

func associationRows(cluster *standin.Cluster) (rows []managed) {
	for _, a := range associations(cluster) {
		rows = append(rows, managed{association: a})
	}
	return rows
}

func accountRows(cluster *standin.Cluster) (rows []managed) {
	for _, a := range associations(cluster) {
		rows = append(rows, managed{association: a, name: a.account})
	}
	return rows
}

func userRows(cluster *standin.Cluster) (rows []managed) {
	for _, a := range associations(cluster) {
		if a.user != "" {
			rows = append(rows, managed{association: a, name: a.user})
		}
	}
	return rows
}

func clusterRows(cluster *standin.Cluster) []managed {
	return []managed{{association: associations(cluster)[0], name: cluster.Name}}
}

func qosRows(cluster *standin.Cluster) (rows []managed) {
	for i, name := range qosNames(cluster) {
		row := managed{association: &association{cluster: cluster, id: i + 1}, name: name, qos: &protocol.QOS{Name: name}}
		for _, qos := range cluster.Accounting.QOS {
			if qos.Name == name {
				row.qos = &qos
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func tresRows(cluster *standin.Cluster) (rows []managed) {
	add := func(id int, resource string) {
		kind, name, _ := strings.Cut(resource, "/")
		rows = append(rows, managed{association: &association{cluster: cluster, id: id}, name: name, kind: kind})
	}
	for i, resource := range splitList(standardTRES) {
		add(i+1, resource)
	}
	if slices.ContainsFunc(cluster.Nodes, func(n standin.Node) bool { return n.GPUs > 0 }) {
		add(1001, "gres/gpu")
	}
	return rows
}

// standardTRES are the resources that every Slurm tracks.
const standardTRES = "cpu,mem,energy,node,billing,fs/disk,vmem,pages"

func (m managed) indentedAccount() string {
	depth := 0
	for above := m.parent; above != nil; above = above.parent {
		depth++
	}
	return strings.Repeat(" ", depth) + m.account
}

func (m managed) parentName() string {
	if m.parent == nil || m.user != "" {
		return ""
	}
	return m.parent.account
}

func (m managed) parentID() string {
	if m.parent == nil {
		return "0"
	}
	return number(m.parent.id)
}

// defaultAccount returns the one that is marked as the user's, or else their first.
func (m managed) defaultAccount() (account string) {
	for _, member := range m.cluster.Accounting.Members {
		if member.User == m.user && (member.Default || account == "") {
			account = cmp.Or(member.Account, rootAccount)
		}
	}
	return account
}

// qosList returns the QOS that an association may use. To the grid those are all.
func (m managed) qosList() string {
	if m.qos != nil {
		return m.name
	}
	return strings.Join(slices.Sorted(slices.Values(qosNames(m.cluster))), ",")
}

func (m managed) description() string {
	switch {
	case m.qos != nil && m.name == "normal":
		return "Normal QOS default"
	case m.qos == nil && m.name == rootAccount:
		return "default root account"
	}
	return m.name
}

func (m managed) priorityText() string {
	if m.qos != nil {
		return number(m.qos.Priority)
	}
	return bound(inherited(m.association, func(a *association) int { return a.priority }))
}

// ofQOS is for a field that only a QOS has.
func ofQOS(value func(*protocol.QOS) string) func(managed) string {
	return func(m managed) string {
		if m.qos == nil {
			return ""
		}
		return value(m.qos)
	}
}

// limited is for a field that prints a bound of the limit with a scope. An association
// inherits all but those on its members together.
func limited(per protocol.Scope, value func(*protocol.Limit) string) func(managed) string {
	return func(m managed) string {
		own := func(a *association) string {
			return value(limitOn(a.cluster, protocol.Terms{Account: a.account, User: a.user}, per))
		}
		switch {
		case m.qos != nil:
			return value(limitOn(m.cluster, protocol.Terms{QOS: m.name}, per))
		case per == together:
			return own(m.association)
		}
		return inherited(m.association, own)
	}
}

// together is the scope of a limit on all the jobs that it selects.
const together protocol.Scope = ""

// bound prints an amount of a limit, in which zero is none and a negative one allows nothing.
func bound[N int | int64](n N) string { return pick(n == 0, "", number(max(n, 0))) }

func jobsBound(l *protocol.Limit) string      { return bound(l.Jobs) }
func submittedBound(l *protocol.Limit) string { return bound(l.Submitted) }
func nodesBound(l *protocol.Limit) string     { return bound(l.Nodes) }
func cpusBound(l *protocol.Limit) string      { return bound(l.Cores) }
func wallBound(l *protocol.Limit) string      { return limit(l.Walltime, fullSpan, "") }

func memoryBound(l *protocol.Limit) string {
	return pick(l.Memory == 0, "", sizeUnit(0).megabytes(max(l.Memory, 0)))
}

func tresBound(l *protocol.Limit) string {
	var parts []string
	for _, part := range [][2]string{{"cpu", cpusBound(l)}, {"gres/gpu", bound(l.GPUs)}, {"mem", memoryBound(l)}, {"node", nodesBound(l)}} {
		if part[1] != "" {
			parts = append(parts, part[0]+"="+part[1])
		}
	}
	return strings.Join(parts, ",")
}

// unset is for what the grid does not model, and so has not kept of its files of accounts.
var unset = fixed[managed]("")

func managedColumns() columns[managed] {
	return columns[managed]{
		{title: "Account", names: "Account Acct", width: 10, value: func(m managed) string { return m.account }},
		{title: "Admin", names: "AdminLevel", width: 9, value: func(m managed) string { return pick(m.user == "root", "Administrator", "None") }},
		{title: "Cluster", names: "Clusters", width: 10, value: func(m managed) string { return m.cluster.Name }},
		{title: "ControlHost", width: 15, value: fixed[managed]("127.0.0.1")},
		{title: "ControlPort", width: 12, value: fixed[managed]("6817")},
		{title: "Def Acct", names: "DefaultAccount", width: 10, value: managed.defaultAccount},
		{title: "Def QOS", names: "DefaultQOS", width: 9, value: func(m managed) string {
			qos := inherited(m.association, func(a *association) string { return a.defaultQOS })
			return pick(qos == "normal", "", qos) // which Slurm takes without being told
		}},
		{title: "Descr", names: "Description", width: 20, value: managed.description},
		{title: "Flags", width: 20, value: unset},
		{title: "GraceTime", width: 10, value: ofQOS(fixed[*protocol.QOS](fullSpan(0)))},
		{title: "GrpCPUs", width: 8, value: limited(together, cpusBound)},
		{title: "GrpCPUMins", width: 11, value: unset},
		{title: "GrpJobs", width: 7, value: limited(together, jobsBound)},
		{title: "GrpMem", names: "GrpMemory", width: 7, value: limited(together, memoryBound)},
		{title: "GrpNodes", width: 8, value: limited(together, nodesBound)},
		{title: "GrpSubmit", names: "GrpSubmitJobs", width: 9, value: limited(together, submittedBound)},
		{title: "GrpTRES", width: 13, value: limited(together, tresBound)},
		{title: "GrpTRESMins", width: 13, value: unset},
		{title: "GrpTRESRunMins", width: 13, value: unset},
		{title: "GrpWall", width: 11, value: unset},
		{title: "ID", width: 6, value: func(m managed) string { return number(m.id) }},
		{title: "MaxCPUs", names: "MaxCPUs MaxCPUsPerJob", width: 8, value: limited(protocol.PerJob, cpusBound)},
		{title: "MaxCPUMins", names: "MaxCPUMinsPerJob", width: 11, value: unset},
		{title: "MaxCPUsPU", names: "MaxCPUsPerUser MaxCPUsPU", width: 9, value: limited(protocol.PerUser, cpusBound)},
		{title: "MaxJobs", width: 7, value: limited(protocol.PerUser, jobsBound)},
		{title: "MaxJobsPA", names: "MaxJobsPerAccount MaxJobsPA", width: 9, value: limited(protocol.PerAccount, jobsBound)},
		{title: "MaxJobsPU", names: "MaxJobsPerUser MaxJobsPU", width: 9, value: limited(protocol.PerUser, jobsBound)},
		{title: "MaxNodes", names: "MaxNodesPerJob", width: 8, value: limited(protocol.PerJob, nodesBound)},
		{title: "MaxNodesPU", names: "MaxNodesPerUser MaxNodesPU", width: 10, value: limited(protocol.PerUser, nodesBound)},
		{title: "MaxSubmit", names: "MaxSubmitJobs", width: 9, value: limited(protocol.PerUser, submittedBound)},
		{title: "MaxSubmitPA", names: "MaxSubmitJobsPerAccount MaxSubmitJobsPA MaxSubmitPA", width: 11, value: limited(protocol.PerAccount, submittedBound)},
		{title: "MaxSubmitPU", names: "MaxSubmitJobsPerUser MaxSubmitJobsPU MaxSubmitPU", width: 11, value: limited(protocol.PerUser, submittedBound)},
		{title: "MaxTRES", names: "MaxTRESPerJob", width: 13, value: limited(protocol.PerJob, tresBound)},
		{title: "MaxTRESMins", names: "MaxTRESMinsPerJob", width: 13, value: unset},
		{title: "MaxTRESPA", names: "MaxTRESPerAccount MaxTRESPA", width: 13, value: limited(protocol.PerAccount, tresBound)},
		{title: "MaxTRESPerNode", width: 14, value: unset},
		{title: "MaxTRESPU", names: "MaxTRESPerUser MaxTRESPU", width: 13, value: limited(protocol.PerUser, tresBound)},
		{title: "MaxWall", names: "MaxWallDurationPerJob", width: 11, value: limited(protocol.PerJob, wallBound)},
		{title: "MinTRES", names: "MinTRESPerJob", width: 13, value: unset},
		{title: "Name", width: 10, value: func(m managed) string { return m.name }},
		{title: "Org", names: "Organization", width: 20, value: func(m managed) string { return m.name }},
		{title: "Partition", width: 10, value: unset},
		{title: "ParentID", width: 8, value: managed.parentID},
		{title: "ParentName", width: 10, value: managed.parentName},
		{title: "Preempt", width: 10, value: ofQOS(func(q *protocol.QOS) string { return strings.Join(q.Preempts, ",") })},
		{title: "PreemptExemptTime", width: 19, value: unset},
		{title: "PreemptMode", width: 11, value: ofQOS(func(q *protocol.QOS) string { return cmp.Or(string(q.Preempted), "cluster") })},
		{title: "Priority", width: 10, value: managed.priorityText},
		{title: "QOS", names: "QOSLevel", width: 20, value: managed.qosList},
		{title: "RPC", width: 5, value: fixed[managed]("9728")},
		{title: "Share", names: "Shares FairShare", width: 9, value: managed.sharesText},
		{title: "Type", width: 8, value: func(m managed) string { return m.kind }},
		{title: "User", names: "Users", width: 10, value: func(m managed) string { return m.user }},
		{title: "UsageFactor", width: 11, value: ofQOS(func(q *protocol.QOS) string { return fraction(*cmp.Or(q.UsageFactor, new(1.0))) })},
		{title: "UsageThres", names: "UsageThreshold", width: 10, value: unset},
	}
}
