package slurmconf

import (
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

// ReadAccounts reads files that hold the output of `sacctmgr dump`, `sacctmgr -P show
// assoc` or `sacctmgr -P show qos`. It returns the accounts, QOS and limits of a
// scenario's key batch. The cluster is nil if the platform is no slurm.conf.
func ReadAccounts(cluster *Cluster, paths ...string) (batch *yamldoc.Node, notes []string, err error) {
	d := &database{config: new(config), batch: newMapping(setting{file: "--accounts"}), accounts: map[string]*account{}}
	if cluster != nil {
		d.config = cluster.config
	}
	for _, path := range paths {
		text, err := textfile.ReadAll(path, maxFileSize)
		if err != nil {
			return nil, nil, err
		}
		d.readFile(textfile.Name(path), string(text))
	}
	d.describeAssociations()
	d.describeQOS()
	if limits := d.batch.Get("limits"); limits != nil && cluster != nil && !cluster.config.enforcesLimits() {
		d.note(cluster.config.top, "AccountingStorageEnforce does not include limits, so those of accounts and QOS do not hold")
		limits.Items = nil
	}
	if d.err != nil {
		return nil, nil, d.err
	}
	return d.batch.Node, d.allNotes(), nil
}

func (c *config) enforcesLimits() bool {
	return c.global.get("AccountingStorageEnforce").options().has("limits", "safe", "all", "2")
}

// A database is what sacctmgr has printed, while it is read.
type database struct {
	findings
	config *config

	associations []association
	qos          []record

	batch    mapping
	accounts map[string]*account
}

// An association is an account, or a user's membership in one.
type association struct {
	from                  setting
	cluster               string
	account, parent, user string
	settings              record
}

type account struct {
	mapping
	from setting
	// depth counts the accounts above it.
	depth int
	users map[string]bool
}

// describeAssociations writes the tree of accounts. Slurm's root is its one top.
func (d *database) describeAssociations() {
	associations := d.ofOurCluster()
	if len(associations) > 0 && (associations[0].account != "root" || associations[0].user != "") {
		d.addAccount(association{from: associations[0].from, account: "root"})
	}
	for _, a := range associations {
		d.checkKeys(a.settings, associationKeys)
		switch {
		case !a.settings.get("Partition").is(unset...) && a.user != "":
			d.notModelled(a.from, "associations for one partition")
			if parent := d.accounts[a.account]; parent == nil || !parent.users[a.user] {
				d.addUser(association{from: a.from, account: a.account, user: a.user, settings: record{a.settings.get("Fairshare", "Share")}})
			}
		case a.user != "":
			d.addUser(a)
		default:
			d.addAccount(a)
		}
	}
}

// ofOurCluster returns the associations of the one cluster that the files describe, or of
// the one that slurm.conf names. Those for one partition come last.
func (d *database) ofOurCluster() []association {
	all := d.associations
	other := slices.IndexFunc(all, func(a association) bool { return a.cluster != all[0].cluster })
	if other >= 0 {
		all = slices.DeleteFunc(slices.Clone(all), func(a association) bool { return !strings.EqualFold(a.cluster, d.config.clusterName) })
		if len(all) == 0 {
			d.fail(d.associations[other].from, "here begin the accounts of a second cluster; give those of one")
		}
	}
	var general, forPartition []association
	for _, a := range all {
		if a.settings.get("Partition").text == "" {
			general = append(general, a)
		} else {
			forPartition = append(forPartition, a)
		}
	}
	return append(general, forPartition...)
}

func (d *database) addAccount(a association) {
	if other := d.accounts[a.account]; other != nil {
		d.fail(a.from, "account %s is already defined at %s:%d", a.account, other.from.file, other.from.line)
		return
	}
	added := &account{mapping: d.describeStanding(a, a.account), from: a.from, users: map[string]bool{}}
	if a.account != "root" {
		parent := d.accounts[a.parent]
		if parent == nil {
			d.fail(a.from, "the parent %.40q of account %s is not defined before it", a.parent, a.account)
			return
		}
		added.depth = parent.depth + 1
		added.set("parent", a.from, a.parent)
	}
	d.accounts[a.account] = added
	d.batch.add("accounts", added.mapping)
	d.addAssociationLimits(a, added.depth)
}

func (d *database) addUser(a association) {
	parent := d.accounts[a.account]
	switch {
	case parent == nil:
		d.fail(a.from, "the account %.40q of user %s is not defined before it", a.account, a.user)
	case parent.users[a.user]:
		d.fail(a.from, "user %s is in account %s twice", a.user, a.account)
	default:
		parent.users[a.user] = true
		user := d.describeStanding(a, a.user)
		user.setNonzero("default", a.from, a.settings.get("DefaultAccount", "DefAcct").is(a.account))
		parent.add("users", user)
		d.addAssociationLimits(a, parent.depth+1)
	}
}

// describeStanding writes what accounts and users have in common.
func (d *database) describeStanding(a association, name string) mapping {
	m := newMapping(a.from)
	m.set("name", a.from, name)
	shares := a.settings.get("Fairshare", "Share", "Shares")
	switch {
	case shares.is(unset...):
		m.set("shares", a.from, 1)
	case shares.is("parent", "2147483647"):
		m.set("shares", shares, -1)
	default:
		m.set("shares", shares, d.count(shares))
	}
	m.setNonzero("priority", a.from, d.count(a.settings.get("Priority")))
	qos := strings.ToLower(a.settings.get("DefaultQOS", "DefQOS").text)
	allowed := a.settings.get("QOS").items()
	switch {
	case qos == "" && len(allowed) == 1 && !strings.ContainsAny(allowed[0], "+-"):
		qos = strings.ToLower(allowed[0])
	case qos == "" && containsFold(allowed, "normal"):
		qos = "normal"
	}
	m.setNonzero("default_qos", a.from, qos)
	return m
}

var associationKeys = keys{
	modelled: `Fairshare Share Shares Priority DefaultAccount DefAcct DefaultQOS DefQOS QOS Partition
		GrpJobs GrpSubmit GrpSubmitJobs GrpTRES GrpCPUs GrpNodes GrpMem GrpMemory
		MaxJobs MaxSubmit MaxSubmitJobs MaxTRES MaxTRESPerJob MaxCPUs MaxCPUsPerJob MaxNodes MaxNodesPerJob
		MaxWall MaxWallDurationPerJob`,
	unmodelled: `GrpJobsAccrue GrpTRESMins GrpTRESRunMins GrpCPUMins GrpCPURunMins GrpWall MaxJobsAccrue MaxTRESMins
		MaxTRESMinsPerJob MaxTRESRunMins MaxCPUMins MaxCPUMinsPerJob MaxTRESPerNode MinPrioThresh MinPrioThreshold`,
	other: `Account Admin* Cluster Comment Coordinator DefaultWCKey Descr* Flags ID LFT Lineage Org* Par* RGT User WCKey*`,
}
