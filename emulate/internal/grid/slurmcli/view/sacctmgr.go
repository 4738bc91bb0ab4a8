package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var sacctmgrSyntax = command.Syntax{
	Operands: "show user|account|association|qos|cluster|tres [NAMES] [KEY=LIST]... [format=LIST]",
	Purpose:  "Shows the accounts, which it cannot change.",
	Options: []command.Option{
		{Name: "help", Letter: 'h', Help: "print this list"},
		{Name: "immediate", Letter: 'i', Help: command.Always},
		{Name: "noheader", Letter: 'n', Help: "leave out the titles"},
		{Name: "oneliner", Letter: 'o', Help: command.Always},
		{Name: "parsable", Letter: 'p', Help: "end each value with |, and neither pad nor cut it"},
		{Name: "parsable2", Letter: 'P', Help: "the same, with no | after the last"},
		{Name: "quiet", Letter: 'Q', Help: command.Always},
		{Name: "readonly", Letter: 'r', Help: command.Always},
		{Name: "associations", Letter: 's', Help: "a line for each association of a user or an account"},
		command.VerboseOption,
		command.VersionOption,
	},
}

// changingVerbs are those of sacctmgr that would not only read.
var changingVerbs = strings.Fields("add archive clear create delete dump load modify reconfigure remove rollup shutdown update")

// An entity is something that sacctmgr shows.
type entity struct {
	name string
	// least is the length of the shortest abbreviation.
	least int
	// key is the condition that bare names stand for.
	key string
	// format is the standard one. With --associations, withAssociations follows it.
	format, withAssociations string
	// rows is nil for what is not modelled.
	rows func(*standin.Cluster) []managed
}

const (
	accountLimits       = "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
	accountFormat       = "Account,Description,Organization"
	accountAssociations = "Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins," + accountLimits
)

var entities = []entity{
	{name: "Accounts", least: 2, key: "Accounts", format: accountFormat, withAssociations: accountAssociations, rows: accountRows},
	{name: "Acct", least: 4, key: "Accounts", format: accountFormat, withAssociations: accountAssociations, rows: accountRows},
	{name: "Associations", least: 2, key: "IDs", rows: associationRows,
		format: "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES," +
			"MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"},
	{name: "Clusters", least: 2, key: "Clusters", rows: clusterRows,
		format: "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS"},
	{name: "QOS", least: 1, key: "QOS", rows: qosRows,
		format: "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThres,UsageFactor,GrpTRES,GrpTRESMins," +
			"GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU," +
			"MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES"},
	{name: "TRES", least: 2, key: "Names", format: "Type,Name%15,ID", rows: tresRows},
	{name: "Users", least: 1, key: "Users", format: "User,DefaultAccount,AdminLevel", rows: userRows,
		withAssociations: "Cluster,Account,Partition,Share,Priority," + accountLimits},
	{name: "Configuration", least: 2}, {name: "Events", least: 1}, {name: "Federations", least: 1}, {name: "Problems", least: 1},
	{name: "Reservations", least: 4}, {name: "Resources", least: 4}, {name: "RunawayJobs", least: 2}, {name: "Stats", least: 1},
	{name: "Transactions", least: 1}, {name: "WCKeys", least: 1},
}

// conditions are the keys by which rows can be selected, with what each compares.
var conditions = []struct {
	key   string
	value func(managed) string
}{
	{"Accounts", func(m managed) string { return m.account }},
	{"Acct", func(m managed) string { return m.account }},
	{"Clusters", func(m managed) string { return m.cluster.Name }},
	{"DefaultAccount", managed.defaultAccount},
	{"IDs", func(m managed) string { return number(m.id) }},
	{"Names", func(m managed) string { return m.name }},
	{"Parents", managed.parentName},
	{"Partitions", func(managed) string { return "" }},
	{"QOS", managed.qosList},
	{"Users", func(m managed) string { return m.user }},
}

// A sacctmgr is what a call of that command asks for.
type sacctmgr struct {
	entity
	format []string
	// filters must all hold for a row.
	filters            []func(managed) bool
	associations, tree bool
}

// Sacctmgr is the command of that name. It only reads.
func Sacctmgr(ctx context.Context, c *command.Call) error {
	options, words, err := sacctmgrSyntax.Parse(c)
	if err != nil {
		return err
	}
	q := &sacctmgr{associations: options.Has("associations")}
	if err := q.parse(c, words); err != nil {
		return err
	}
	chosen, err := q.columns(c)
	if err != nil {
		return err
	}
	return withSession(ctx, c, func(s *session) error {
		overview, err := s.overview(ctx)
		if err != nil {
			return err
		}
		if overview.AccountingDown {
			return s.NoDatabase(overview)
		}
		chosen.print(s, newTableStyle(options), q.selected(overview))
		return nil
	})
}

func (q *sacctmgr) parse(c *command.Call, words []string) error {
	switch {
	case len(words) == 0:
		return command.Unsupported("sacctmgr's prompt")
	case command.Abbreviates(words[0], "version", 4):
		c.Printf("%s\n", command.Version)
		return command.Exit(0)
	case command.Abbreviates(words[0], "show", 3) || command.Abbreviates(words[0], "list", 3):
	case slices.ContainsFunc(changingVerbs, func(verb string) bool { return command.Abbreviates(words[0], verb, 3) }):
		return command.Unsupported("sacctmgr " + words[0] + ": its accounts come from --accounts, and are only shown")
	default:
		c.Linef("invalid keyword: %s", words[0])
		return command.Failed
	}
	i := slices.IndexFunc(entities, func(e entity) bool { return len(words) > 1 && command.Abbreviates(words[1], e.name, e.least) })
	if i < 0 {
		c.Linef(`No valid entity in list command
Input line must include "Account", "Association", "Cluster", "Configuration",
"Event", "Federation", "Problem", "QOS", "Resource", "Reservation",
"RunAwayJobs", "Stats", "Transaction", "TRES", "User", or "WCKey"`)
		return command.Failed
	}
	q.entity = entities[i]
	if q.rows == nil {
		return command.Unsupported("sacctmgr show " + q.name)
	}
	return q.parseConditions(c, words[2:])
}

func (q *sacctmgr) parseConditions(c *command.Call, words []string) error {
	var names []string
	for _, word := range words {
		key, list, hasValue := strings.Cut(word, "=")
		switch {
		case hasValue && command.Abbreviates(key, "Format", 1):
			q.format = append(q.format, splitList(list)...)
		case hasValue && command.Abbreviates(key, "Names", 1):
			names = append(names, splitList(list)...)
		case hasValue && q.addFilter(key, splitList(list)):
		case hasValue:
			c.Linef(" Unknown condition: %s", word)
			return command.Failed
		case command.Abbreviates(word, "WithAssoc", 5):
			q.associations = true
		case command.Abbreviates(word, "Tree", 4):
			q.tree = true
		case hasFold([]string{"where", "WithDeleted"}, word): // nothing is ever deleted
		case hasFold([]string{"WithCoord", "WithRawQOS", "WithSubAccounts", "WOLimits", "WOPInfo", "WOPLimits", "OnlyDefaults"}, word):
			return command.Unsupported("sacctmgr's " + word)
		default:
			names = append(names, splitList(word)...)
		}
	}
	if len(names) > 0 {
		q.addFilter(q.key, names)
	}
	return nil
}

// addFilter reports whether the key is that of a condition.
func (q *sacctmgr) addFilter(key string, list []string) bool {
	for _, condition := range conditions {
		if command.Abbreviates(key, condition.key, 1) {
			q.filters = append(q.filters, func(m managed) bool {
				values := strings.Split(condition.value(m), ",")
				// An empty list selects the rows that have no value, such as those of accounts for user=.
				return len(list) == 0 && condition.value(m) == "" || slices.ContainsFunc(values, func(value string) bool { return hasFold(list, value) })
			})
			return true
		}
	}
	return false
}

func (q *sacctmgr) columns(c *command.Call) (columns[managed], error) {
	format := q.format
	if len(format) == 0 {
		format = splitList(q.entity.format + "," + pick(q.associations, q.withAssociations, ""))
	}
	table := managedColumns()
	if q.tree {
		table[table.find("Account")] = column[managed]{title: "Account", width: -20, value: managed.indentedAccount}
	}
	if q.withAssociations != "" && !q.associations {
		// A user or an account by itself has none of what belongs to its associations.
		own := append(splitList(q.entity.format), "Name")
		for i, c := range table {
			if !slices.ContainsFunc(own, func(name string) bool { return table.find(name) == i }) {
				table[i] = column[managed]{title: c.title, width: c.width, names: c.names, value: fixed[managed]("")}
			}
		}
	}
	chosen, unknown := table.choose(format)
	if unknown != "" {
		c.Linef("Unknown field '%s'", unknown)
		return nil, command.Failed
	}
	return chosen, nil
}

// selected returns the rows of all clusters. They have one database, in which a user, an
// account or a QOS stands once.
func (q *sacctmgr) selected(overview *standin.Overview) (rows []managed) {
	once := q.name != "Associations" && (q.withAssociations == "" || !q.associations)
	seen := map[string]bool{}
	for i := range overview.Clusters {
		for _, row := range q.rows(&overview.Clusters[i]) {
			if slices.ContainsFunc(q.filters, func(holds func(managed) bool) bool { return !holds(row) }) || once && seen[row.name+row.kind] {
				continue
			}
			seen[row.name+row.kind] = true
			rows = append(rows, row)
		}
	}
	if q.key == "Users" || q.key == "Accounts" {
		slices.SortStableFunc(rows, func(a, b managed) int {
			// A tool that takes a user's first account gets their default.
			return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(bit(q.key == "Users" && b.isDefault), bit(q.key == "Users" && a.isDefault)))
		})
	}
	return rows
}
