package view

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var squeueSyntax = syntax{
	purpose: "Lists the jobs that are queued or running.",
	options: []option{
		{name: "accounts", letter: 'A', value: "LIST", help: "only the jobs of these accounts"},
		{name: "all", letter: 'a', help: always},
		{name: "array", letter: 'r', help: "a line for each task of an array"},
		{name: "array-unique", help: always},
		{name: "clusters", alias: "cluster", letter: 'M', value: "LIST", help: "these sites of the grid, or all"},
		{name: "federation", help: always},
		{name: "Format", letter: 'O', value: "NAMES", help: "fields by name, such as JobID:.8,State"},
		{name: "format", letter: 'o', value: "FORMAT", help: "fields by letter, such as '%.8i %T'"},
		{name: "hide", help: always},
		{name: "iterate", letter: 'i', value: "SECONDS", help: "list again and again, by the wall clock"},
		{name: "jobs", letter: 'j', value: "[LIST]", help: "only these jobs, such as 12,14_3"},
		{name: "json", help: refused},
		{name: "licenses", letter: 'L', value: "LIST", help: refused},
		{name: "local", help: always},
		{name: "long", letter: 'l', help: "add states in full, and time limits"},
		{name: "me", help: "only your own jobs"},
		{name: "name", letter: 'n', value: "LIST", help: "only the jobs with these names"},
		{name: "noconvert", help: "memory in MiB"},
		{name: "nodelist", alias: "node nodes", letter: 'w', value: "HOSTS", help: "only the jobs on these nodes"},
		{name: "noheader", letter: 'h', help: "leave out the titles"},
		{name: "partitions", letter: 'p', value: "LIST", help: "only the jobs in these partitions"},
		{name: "priority", letter: 'P', help: always},
		{name: "qos", letter: 'q', value: "LIST", help: "only the jobs with these QOS"},
		{name: "reservation", letter: 'R', value: "NAME", help: refused},
		{name: "sibling", help: always},
		{name: "sort", letter: 'S', value: "LETTERS", help: "the order, such as P,t,-p"},
		{name: "start", help: "pending jobs, by when they should start"},
		{name: "states", letter: 't', value: "LIST", help: "only the jobs in these states, or all"},
		{name: "steps", letter: 's', value: "[LIST]", help: "running steps in place of jobs"},
		{name: "user", alias: "users", letter: 'u', value: "LIST", help: "only the jobs of these users"},
		{name: "yaml", help: refused},
	},
}

var squeueVariables = [][2]string{
	{"SQUEUE_ACCOUNT", "accounts"}, {"SQUEUE_ARRAY", "array"}, {"SLURM_CLUSTERS", "clusters"}, {"SQUEUE_NAMES", "name"},
	{"SQUEUE_PARTITION", "partitions"}, {"SQUEUE_QOS", "qos"}, {"SQUEUE_SORT", "sort"}, {"SQUEUE_STATES", "states"},
	{"SQUEUE_USERS", "user"},
}

// An squeue is what a call of that command asks for.
type squeue struct {
	options given
	jobs    selectors
	// states is empty for all.
	states []standin.State
	nodes  hostSet
	// detail says that show needs each job's Detail.
	detail bool
	// show prints the jobs that have been selected, or their steps.
	show func(*session, []*standin.Job)
}

// Squeue is the command of that name.
func Squeue(ctx context.Context, c *command.Call) error {
	q, err := parseSqueue(c)
	if err != nil {
		return err
	}
	return withSession(ctx, c, func(s *session) error {
		return s.iterate(ctx, q.options, func() error { return q.run(ctx, s) })
	})
}

// iterate calls list once, or as --iterate says until it fails.
func (s *session) iterate(ctx context.Context, options given, list func() error) error {
	if !options.has("iterate") {
		return list()
	}
	pause, err := strconv.Atoi(options.last("iterate"))
	if err != nil || pause <= 0 {
		s.Errorf("--iterate=%s\n", options.last("iterate"))
		return command.Failed
	}
	for {
		if err := list(); err != nil {
			return err
		}
		s.line("")
		s.flush()
		if err := api.Sleep(ctx, time.Duration(pause)*time.Second); err != nil {
			return err
		}
	}
}

func parseSqueue(c *command.Call) (*squeue, error) {
	options, operands, err := squeueSyntax.parse(c)
	if err != nil {
		return nil, err
	}
	q := &squeue{options: options.withDefaults(c, squeueVariables...)}
	if err := q.parseJobs(c, operands); err != nil {
		return nil, err
	}
	if err := q.parseStates(c); err != nil {
		return nil, err
	}
	q.nodes, err = parseHostSet(options.last("nodelist"))
	if err != nil {
		c.Errorf("Invalid node name %s", options.last("nodelist"))
		return nil, command.Failed
	}
	switch {
	case options.has("format") && options.has("Format"):
		c.Errorf("-O (--Format) is incompatible with -o (--format)")
		return nil, command.Failed
	case options.has("format") && options.has("long"):
		c.Infof("fatal: Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.")
		return nil, command.Failed
	case options.has("steps"):
		return q, q.showSteps(c)
	}
	return q, q.showJobs(c)
}

// parseJobs reads the list of --jobs or --steps, which may also be the only operand.
func (q *squeue) parseJobs(c *command.Call, operands []string) error {
	list := cmp.Or(q.options.last("jobs"), q.options.last("steps"))
	if len(operands) > 0 && (q.options.has("jobs") || q.options.has("steps")) {
		list, operands = operands[0], operands[1:]
	}
	if len(operands) > 0 {
		c.Errorf("Unrecognized option: %s", operands[0])
		return command.Failed
	}
	for _, text := range splitList(list) {
		job, ok := parseSelector(text)
		if !ok {
			c.Errorf("Invalid job id: %s", text)
			return command.Failed
		}
		q.jobs = append(q.jobs, job)
	}
	return nil
}

func (q *squeue) parseStates(c *command.Call) error {
	words := splitList(q.options.last("states"))
	switch {
	case hasFold(words, "all"):
	case len(words) > 0:
		var unknown string
		q.states, unknown = parseStates(words)
		if unknown != "" {
			c.Errorf("Invalid job state specified: %s", unknown)
			c.Errorf("Valid job states include: %s\n", stateNames())
			return command.Failed
		}
	case q.options.has("start"):
		q.states = []standin.State{standin.Pending}
	default:
		q.states = []standin.State{standin.Pending, standin.Running, standin.Completing}
	}
	return nil
}

// squeueLayout reads the format that the options or the environment give, or else the
// command's own. Slurm complains of a field that it does not know, and goes on.
func squeueLayout[R any](c *command.Call, options given, table fields[R], noun, standard string) (l layout[R]) {
	if !options.has("format") && !options.has("Format") && !options.has("long") && !options.has("start") {
		options = options.withDefaults(c, [2]string{"SQUEUE_FORMAT", "format"})
		if !options.has("format") {
			options = options.withDefaults(c, [2]string{"SQUEUE_FORMAT2", "Format"})
		}
	}
	var unknown []string
	switch {
	case options.has("Format"):
		l, unknown = table.nameLayout(options.last("Format"))
	case options.last("format") == "%all":
		l, unknown = table.letterLayout(table.everyLetter("|", "|"))
	case options.has("format"):
		l, unknown = table.letterLayout(options.last("format"))
	default:
		l, unknown = table.letterLayout(standard)
	}
	for _, name := range unknown {
		c.Errorf("Invalid %s format specification: %s", noun, name)
	}
	return l
}

// squeueOrdering reads --sort, or else the command's own order.
func squeueOrdering[R any](c *command.Call, options given, table fields[R], standard string) (ordering[R], error) {
	order, unknown := table.ordering(cmp.Or(options.last("sort"), standard))
	if unknown != "" {
		c.Errorf("Invalid sort specification: %s", unknown)
		return nil, command.Failed
	}
	return order, nil
}

// run lists the jobs of each cluster that is asked for.
func (q *squeue) run(ctx context.Context, s *session) error {
	query := standin.Query{
		IDs: q.jobs.ids(), Detail: q.detail,
		// A job that has ended is left out without the error for one that is unknown.
		Open: len(q.jobs) == 0 && len(q.states) > 0 && !slices.ContainsFunc(q.states, func(s standin.State) bool { return !s.Open() }),
	}
	o := q.options
	if !o.has("user") && !o.has("me") && !o.has("clusters") && q.nodes == nil {
		return q.list(ctx, s, query, nil, nil) // the usual call does without the overview
	}
	overview, err := s.overview(ctx)
	if err != nil {
		return err
	}
	clusters, err := s.Clusters(overview, splitList(o.last("clusters")))
	if err != nil {
		return err
	}
	users, strangers := usersNamed(overview, q.users(overview))
	for i, cluster := range clusters {
		if err := q.checkNodes(s, cluster); err != nil {
			return err
		}
		if i > 0 {
			s.line("")
		}
		if o.has("clusters") && !o.has("noheader") {
			s.line("CLUSTER: " + cluster.Name)
		}
		query.Clusters = []string{cluster.Name}
		if err := q.list(ctx, s, query, users, strangers); err != nil {
			return err
		}
	}
	return nil
}

// users returns those of --user or --me, whichever came last.
func (q *squeue) users(overview *standin.Overview) (users []string) {
	for _, o := range q.options {
		switch o.Name {
		case "me":
			users = []string{overview.Owner.User}
		case "user":
			users = splitList(o.Value)
		}
	}
	return users
}

func (q *squeue) checkNodes(s *session, cluster *standin.Cluster) error {
	unknown := maps.Clone(q.nodes)
	for _, node := range cluster.Nodes {
		delete(unknown, node.Name)
	}
	if len(unknown) > 0 {
		s.Errorf("Invalid node name %s", slices.Min(slices.Collect(maps.Keys(unknown))))
		return command.Failed
	}
	return nil
}

// list prints one cluster's jobs. Of the users, the strangers are those whom nothing knows so far.
func (q *squeue) list(ctx context.Context, s *session, query standin.Query, users, strangers []string) error {
	if len(q.jobs) == 0 {
		query.Users = users
	}
	listing, err := s.jobs(ctx, query)
	if err != nil {
		return err
	}
	if len(q.jobs) == 1 && len(listing.Jobs) == 0 && !q.options.has("steps") {
		s.Linef("slurm_load_jobs error: Invalid job id specified")
		return command.Failed
	}
	for _, name := range withoutJobs(strangers, listing.Jobs) {
		s.Errorf("Invalid user: %s\n", name)
	}
	if (q.options.has("long") || q.options.has("iterate")) && !q.options.has("noheader") {
		s.line(s.dates.heading())
	}
	q.show(s, q.selected(listing.Jobs, users))
	return nil
}

func (q *squeue) selected(all []standin.Job, users []string) (jobs []*standin.Job) {
	accounts, qos := splitList(q.options.last("accounts")), splitList(q.options.last("qos"))
	names, partitions := splitList(q.options.last("name")), splitList(q.options.last("partitions"))
	for i := range all {
		j := &all[i]
		if q.jobs.selects(j) && (len(q.states) == 0 || slices.Contains(q.states, j.State)) &&
			admits(users, j.User) && admits(accounts, j.Account) && admits(qos, j.QOS) && admits(names, j.Name) &&
			admitsAny(partitions, j.Partition) && q.nodes.admitsAny(j.NodeList) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}
