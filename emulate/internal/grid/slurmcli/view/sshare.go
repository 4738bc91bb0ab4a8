package view

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var sshareSyntax = syntax{
	purpose: "Lists the shares of accounts, and your own.",
	terse:   true,
	options: slices.Concat(tableOptions, []option{
		{name: "accounts", letter: 'A', value: "LIST", help: "only these accounts"},
		{name: "all", letter: 'a', help: "all users"},
		{name: "clusters", alias: "cluster", letter: 'M', value: "LIST", help: "these sites of the grid, or all"},
		{name: "format", letter: 'o', value: "LIST", help: "the fields, such as Account%30,FairShare"},
		{name: "helpformat", letter: 'e', help: "list the fields"},
		{name: "long", letter: 'l', help: "add more fields"},
		{name: "partition", letter: 'm', help: "add the field Partition"},
		{name: "Users", letter: 'U', help: "users without the lines of their accounts"},
		{name: "users", letter: 'u', value: "LIST", help: "only these users"},
	}),
}

// Sshare is the command of that name.
func Sshare(ctx context.Context, c *command.Call) error {
	options, _, err := sshareSyntax.parse(c)
	if err != nil {
		return err
	}
	if options.has("helpformat") {
		c.Printf("%s", shareColumns.listing(17))
		return nil
	}
	format := options.all("format")
	if len(format) == 0 {
		format = splitList("Account,User," + pick(options.has("partition"), "Partition,", "") + pick(options.has("long"),
			"RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins",
			"RawShares,NormShares,RawUsage,EffectvUsage,FairShare"))
	}
	chosen, unknown := shareColumns.choose(format)
	if unknown != "" {
		c.Errorf("Invalid field requested: \"%s\"", unknown)
		return command.Failed
	}
	return withSession(ctx, c, func(s *session) error {
		overview, err := s.overview(ctx)
		if err != nil {
			return err
		}
		clusters, err := s.Clusters(overview, options.all("clusters"))
		if err != nil {
			return err
		}
		users, _ := usersNamed(overview, options.all("users"))
		if options.has("all") {
			users = nil
		} else if len(users) == 0 {
			users = []string{overview.Owner.User}
		}
		for i, cluster := range clusters {
			if options.has("clusters") {
				s.line(pick(i > 0, "\n", "") + "CLUSTER: " + cluster.Name)
			}
			chosen.print(s, newTableStyle(options), selectShares(shares(cluster), options, users))
		}
		return nil
	})
}

// selectShares returns the lines that are asked for, each indented below its parent if that is there.
func selectShares(all []*share, options given, users []string) (selected []*share) {
	indents := map[*association]string{}
	for _, s := range all {
		if !admits(options.all("accounts"), s.account) || s.user != "" && !admits(users, s.user) || s.user == "" && options.has("Users") {
			continue
		}
		if indent, ok := indents[s.parent]; ok {
			s.indent = indent + " "
		}
		indents[s.association] = s.indent
		selected = append(selected, s)
	}
	return selected
}

// A share is a line of sshare.
type share struct {
	*association
	indent string
	// counted says that the cluster has a multifactor priority. Without one Slurm keeps no usage.
	counted bool
	// usage is in CPU seconds. The parts are of the sum over the siblings, and ofAll of the cluster's.
	usage, partOfShares, partOfUsage, ofAll float64
	// factor is a user's rank, from 1 for the first down towards 0.
	factor float64
}

// level returns how little of its share s has had: 1 is just its share.
func (s *share) level() float64 {
	switch {
	case s.shares == 0:
		return 0
	case s.shares < 0 || s.partOfUsage == 0:
		return math.Inf(1)
	}
	return s.partOfShares / s.partOfUsage
}

// shares returns a cluster's, in the order of its associations.
func shares(cluster *standin.Cluster) (all []*share) {
	counted := strings.HasSuffix(setting(cluster, "PriorityType"), "multifactor")
	used := map[[2]string]float64{}
	for _, u := range cluster.Usage {
		used[[2]string{u.User, cmp.Or(u.Account, rootAccount)}] += u.CPUSeconds
	}
	tree := shareTree{of: map[*association]*share{}}
	for _, a := range associations(cluster) {
		tree.of[a] = &share{association: a, counted: counted}
		all = append(all, tree.of[a])
		for above := a; counted && a.user != "" && above != nil; above = above.parent {
			tree.of[above].usage += used[[2]string{a.user, a.account}]
		}
		if a.user != "" {
			tree.users++
		}
	}
	if counted {
		all[0].partOfUsage = 1
		tree.divide(all[0], all[0].usage)
		tree.rank(tree.children(all[0]))
	}
	return all
}

// A shareTree applies the Fair Tree rule: the users of an account that has had less than its
// share come before those of a sibling that has had more.
type shareTree struct {
	of map[*association]*share
	// ranked counts those of the users who have a factor.
	users, ranked int
}

func (t *shareTree) children(s *share) (children []*share) {
	for _, a := range s.children {
		children = append(children, t.of[a])
	}
	return children
}

// divide sets the parts of all that is below a share.
func (t *shareTree) divide(parent *share, total float64) {
	sum := 0
	for _, a := range parent.children {
		sum += max(a.shares, 0)
	}
	for _, s := range t.children(parent) {
		s.partOfShares, s.partOfUsage, s.ofAll = ratio(float64(max(s.shares, 0)), float64(sum)), ratio(s.usage, parent.usage), ratio(s.usage, total)
		t.divide(s, total)
	}
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// rank gives factors to the users in and below some siblings. Accounts that are level count
// as one, and users who are level share a factor with each other and with the first below those accounts.
func (t *shareTree) rank(siblings []*share) {
	slices.SortStableFunc(siblings, func(a, b *share) int { return cmp.Compare(b.level(), a.level()) })
	for len(siblings) > 0 {
		var below []*share
		factor, users := float64(t.users-t.ranked)/float64(t.users), 0
		for level := siblings[0].level(); len(siblings) > 0 && siblings[0].level() == level; siblings = siblings[1:] {
			if siblings[0].user != "" {
				siblings[0].factor = factor
				users++
			}
			below = append(below, t.children(siblings[0])...)
		}
		t.rank(below)
		t.ranked += users
	}
}

func fraction(f float64) string { return pick(math.IsInf(f, 1), "inf", fmt.Sprintf("%f", f)) }

func (s *share) isRoot() bool { return s.parent == nil }

var shareColumns = columns[*share]{
	{title: "Account", width: -20, value: func(s *share) string { return s.indent + s.account }},
	{title: "Cluster", width: 10, value: func(s *share) string { return s.cluster.Name }},
	{title: "EffectvUsage", width: 13, value: func(s *share) string { return fraction(s.partOfUsage) }},
	{title: "FairShare", width: 10, value: func(s *share) string { return pick(s.user != "", fraction(s.factor), "") }},
	{title: "GrpTRESMins", width: 30, value: fixed[*share]("")},
	{title: "GrpTRESRaw", width: 30, value: func(s *share) string { return "cpu=" + number(int64(s.usage/60)) }},
	{title: "ID", width: 6, value: func(s *share) string { return number(s.id) }},
	{title: "LevelFS", width: 10, value: func(s *share) string {
		return pick(s.counted, pick(s.isRoot(), "", fraction(s.level())), fraction(0))
	}},
	{title: "NormShares", width: 11, value: func(s *share) string { return pick(s.counted, fraction(s.partOfShares), "") }},
	{title: "NormUsage", width: 11, value: func(s *share) string { return pick(s.counted && !s.isRoot(), fraction(s.ofAll), "") }},
	{title: "Partition", width: 12, value: fixed[*share]("")},
	{title: "RawShares", width: 10, value: func(s *share) string { return pick(s.isRoot(), "", s.sharesText()) }},
	{title: "RawUsage", width: 11, overflow: runOver, value: func(s *share) string { return number(int64(s.usage)) }},
	{title: "TRESRunMins", width: 30, value: fixed[*share]("")},
	{title: "User", width: 10, value: func(s *share) string { return s.user }},
}
