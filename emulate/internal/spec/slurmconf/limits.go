package slurmconf

import "strings"

// Where several of Slurm's limits bound the same thing, the one of the highest rank
// holds. Those of an association rank by its depth in the tree, below all these.
const (
	rankQOS = 100 + iota
	rankPartition
	rankOverPartition
)

// A selector says whose limit one is.
type selector struct {
	// kind is the key that selects the jobs: account, qos or partition.
	kind, name string
	user       string
	rank       int
}

// bounds are the settings that make one limit. Those that were not given set none.
type bounds struct {
	jobs, submitted, walltime setting
	resources                 record
}

func (d *database) addAssociationLimits(a association, depth int) {
	get := a.settings.get
	whose := selector{kind: "account", name: a.account, user: a.user, rank: depth + 1}
	d.addLimit(whose, "user", bounds{jobs: get("MaxJobs"), submitted: get("MaxSubmit", "MaxSubmitJobs")})
	d.addLimit(whose, "job", bounds{
		walltime: get("MaxWall", "MaxWallDurationPerJob"),
		resources: append(get("MaxTRES", "MaxTRESPerJob").options(),
			get("MaxCPUs", "MaxCPUsPerJob").as("cpu"), get("MaxNodes", "MaxNodesPerJob").as("node")),
	})
	// The totals hold at every level of the tree, so none outranks another.
	whose.rank = 1
	d.addLimit(whose, "", bounds{
		jobs: get("GrpJobs"), submitted: get("GrpSubmit", "GrpSubmitJobs"),
		resources: append(get("GrpTRES").options(), get("GrpCPUs").as("cpu"), get("GrpNodes").as("node"), get("GrpMem", "GrpMemory").as("mem")),
	})
}

func (d *database) addQOSLimits(whose selector, row record) {
	get := row.get
	d.addLimit(whose, "", bounds{jobs: get("GrpJobs"), submitted: get("GrpSubmit"), resources: get("GrpTRES").options()})
	d.addLimit(whose, "job", bounds{walltime: get("MaxWall"), resources: get("MaxTRES").options()})
	d.addLimit(whose, "user", bounds{jobs: get("MaxJobsPU"), submitted: get("MaxSubmitPU"), resources: get("MaxTRESPU").options()})
	d.addLimit(whose, "account", bounds{jobs: get("MaxJobsPA"), submitted: get("MaxSubmitPA"), resources: get("MaxTRESPA").options()})
}

// addLimit adds a limit with a name such as qos-high-per-user, unless it bounds nothing.
func (d *database) addLimit(whose selector, per string, b bounds) {
	m := newMapping(setting{})
	d.setBound(m, "jobs", b.jobs)
	d.setBound(m, "submitted", b.submitted)
	d.setBound(m, "walltime", b.walltime)
	for _, resource := range b.resources {
		if key := resourceKeys[strings.ToLower(resource.key)]; key != "" {
			d.setBound(m, key, resource)
		} else if !resource.is(unset...) {
			d.notModelled(resource, "limits on "+resource.key)
		}
	}
	if len(m.Items) == 0 {
		return
	}
	m.File, m.Line = m.Items[0].File, m.Items[0].Line
	from := setting{file: m.File, line: m.Line}
	name := whose.kind + "-" + whose.name
	if whose.user != "" {
		name += "-" + whose.user
	}
	if per != "" {
		name += "-per-" + per
	}
	m.set("name", from, plainName(name))
	if whose.kind != "account" || whose.name != "root" || whose.user != "" {
		m.set(whose.kind, from, whose.name)
	}
	m.setNonzero("user", from, whose.user)
	m.setNonzero("per", from, per)
	m.set("rank", from, whose.rank)
	d.batch.add("limits", m)
}

// setBound writes one amount of a limit. Slurm's zero allows none, which is our -1.
func (d *database) setBound(m mapping, key string, s setting) {
	switch {
	case s.is(unset...):
	case key == "walltime":
		m.setNonzero(key, s, d.duration(s))
	case s.is("0"):
		m.set(key, s, -1)
	case key == "memory":
		m.set(key, s, d.memory(s))
	default:
		m.set(key, s, d.count(s))
	}
}
