package view

import (
	"context"
	"fmt"
	"math"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
)

var sshareSyntax = command.Syntax{
	Purpose: "Lists the shares of accounts, and your own.",
	Options: []command.Option{
		{Name: "accounts", Letter: 'A', Value: "LIST", Help: "only these accounts"},
		{Name: "all", Letter: 'a', Help: "all users"},
		{Name: "helpformat", Letter: 'e', Help: "list the fields"},
		{Name: "long", Letter: 'l', Help: "add more fields"},
		{Name: "partition", Letter: 'm', Help: "add the field Partition"},
		{Name: "cluster", Means: "clusters"},
		{Name: "clusters", Letter: 'M', Value: "LIST", Help: "these sites of the grid, or all"},
		{Name: "noheader", Letter: 'n', Help: "leave out the titles"},
		{Name: "format", Letter: 'o', Value: "LIST", Help: "the fields, such as Account%30,FairShare"},
		{Name: "parsable", Letter: 'p', Help: "end each value with |, and neither pad nor cut it"},
		{Name: "parsable2", Letter: 'P', Help: "the same, with no | after the last"},
		{Name: "users", Letter: 'u', Value: "LIST", Help: "only these users"},
		{Name: "Users", Letter: 'U', Help: "users without the lines of their accounts"},
		command.VerboseOption,
		command.VersionOption,
		{Name: "help", Help: "print this list"},
		command.UsageOption,
	},
}

// Sshare is the command of that name.
func Sshare(ctx context.Context, c *command.Call) error {
	options, _, err := sshareSyntax.Parse(c)
	if err != nil {
		return err
	}
	if options.Has("helpformat") {
		c.Printf("%s", shareColumns().listing(17))
		return nil
	}
	format := items(options, "format")
	if len(format) == 0 {
		format = splitList("Account,User," + pick(options.Has("partition"), "Partition,", "") + pick(options.Has("long"),
			"RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins",
			"RawShares,NormShares,RawUsage,EffectvUsage,FairShare"))
	}
	chosen, unknown := shareColumns().choose(format)
	if unknown != "" {
		return c.Failf("Invalid field requested: \"%s\"", unknown)
	}
	return withSession(ctx, c, func(s *session) error {
		overview, err := s.overview(ctx)
		if err != nil {
			return err
		}
		clusters, err := s.Clusters(overview, items(options, "clusters"))
		if err != nil {
			return err
		}
		users, _ := usersNamed(overview, items(options, "users"))
		if options.Has("all") {
			users = nil
		} else if len(users) == 0 {
			users = []string{overview.Owner.User}
		}
		for i, cluster := range clusters {
			if options.Has("clusters") {
				s.line(pick(i > 0, "\n", "") + "CLUSTER: " + cluster.Name)
			}
			chosen.print(s, newTableStyle(options), selectShares(shares(cluster), options, users))
		}
		return nil
	})
}

// selectShares returns the lines that are asked for, each indented below its parent if that is there.
func selectShares(all []*share, options command.Given, users []string) (selected []*share) {
	indents := map[*association]string{}
	for _, s := range all {
		if !admits(items(options, "accounts"), s.account) || s.user != "" && !admits(users, s.user) || s.user == "" && options.Has("Users") {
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

func fraction(f float64) string { return pick(math.IsInf(f, 1), "inf", fmt.Sprintf("%f", f)) }

func (s *share) isRoot() bool { return s.parent == nil }

func shareColumns() columns[*share] {
	return columns[*share]{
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
}
