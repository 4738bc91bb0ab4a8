package view

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var squeueSyntax = command.Syntax{
	Purpose: "Lists the jobs that are queued or running.",
	Options: []command.Option{
		{Name: "accounts", Letter: 'A', Value: "LIST", Help: "only the jobs of these accounts"},
		{Name: "all", Letter: 'a', Help: command.Always},
		{Name: "array", Letter: 'r', Help: "a line for each task of an array"},
		{Name: "array-unique", Help: command.Always},
		{Name: "Format", Letter: 'O', Value: "NAMES", Help: "fields by name, such as JobID:.8,State"},
		{Name: "format", Letter: 'o', Value: "FORMAT", Help: "fields by letter, such as '%.8i %T'"},
		{Name: "federation", Help: command.Always},
		{Name: "help", Help: "print this list"},
		{Name: "hide", Help: command.Always},
		{Name: "iterate", Letter: 'i', Value: "SECONDS", Help: "list again and again, by the wall clock"},
		{Name: "jobs", Letter: 'j', Value: "[LIST]", Help: "only these jobs, such as 12,14_3"},
		{Name: "local", Help: command.Always},
		{Name: "long", Letter: 'l', Help: "add states in full, and time limits"},
		{Name: "licenses", Letter: 'L', Value: "LIST", Help: command.Refused},
		{Name: "cluster", Means: "clusters"},
		{Name: "clusters", Letter: 'M', Value: "LIST", Help: "these sites of the grid, or all"},
		{Name: "me", Help: "only your own jobs"},
		{Name: "name", Letter: 'n', Value: "LIST", Help: "only the jobs with these names"},
		{Name: "noconvert", Help: "memory in MiB"},
		{Name: "node", Means: "nodelist"},
		{Name: "nodes", Means: "nodelist"},
		{Name: "nodelist", Letter: 'w', Value: "HOSTS", Help: "only the jobs on these nodes"},
		{Name: "noheader", Letter: 'h', Help: "leave out the titles"},
		{Name: "partitions", Letter: 'p', Value: "LIST", Help: "only the jobs in these partitions"},
		{Name: "priority", Letter: 'P', Help: "a line for each partition in which a job waits"},
		{Name: "qos", Letter: 'q', Value: "LIST", Help: "only the jobs with these QOS"},
		{Name: "reservation", Letter: 'R', Value: "NAME", Help: command.Refused},
		{Name: "sib", Means: "sibling"},
		{Name: "sibling", Help: command.Always},
		{Name: "sort", Letter: 'S', Value: "LETTERS", Help: "the order, such as P,t,-p"},
		{Name: "start", Help: "pending jobs, by when they should start"},
		{Name: "steps", Letter: 's', Value: "[LIST]", Help: "running steps in place of jobs"},
		{Name: "states", Letter: 't', Value: "LIST", Help: "only the jobs in these states, or all"},
		command.UsageOption,
		{Name: "user", Letter: 'u', Value: "LIST", Help: "only the jobs of these users"},
		{Name: "users", Means: "user"},
		command.VerboseOption,
		command.VersionOption,
		command.JSONOption,
		command.YAMLOption,
	},
}

var squeueVariables = []command.Variable{
	{Name: "SQUEUE_ACCOUNT", Option: "accounts"},
	{Name: "SQUEUE_ARRAY", Option: "array"},
	{Name: "SLURM_CLUSTERS", Option: "clusters"},
	{Name: "SQUEUE_NAMES", Option: "name"},
	{Name: "SQUEUE_PARTITION", Option: "partitions"},
	{Name: "SQUEUE_QOS", Option: "qos"},
	{Name: "SQUEUE_SORT", Option: "sort"},
	{Name: "SQUEUE_STATES", Option: "states"},
	{Name: "SQUEUE_USERS", Option: "user"},
}

// An squeue is what a call of that command asks for.
type squeue struct {
	options command.Given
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

func parseSqueue(c *command.Call) (*squeue, error) {
	options, operands, err := squeueSyntax.Parse(c)
	if err != nil {
		return nil, err
	}
	q := &squeue{options: append(squeueSyntax.FromEnvironment(c, squeueVariables), options...)}
	if err := q.parseJobs(c, operands); err != nil {
		return nil, err
	}
	if err := q.parseStates(c); err != nil {
		return nil, err
	}
	q.nodes, err = parseHostSet(options.Last("nodelist"))
	if err != nil {
		return nil, c.Failf("Invalid node name %s", options.Last("nodelist"))
	}
	switch {
	case options.Has("format") && options.Has("Format"):
		return nil, c.Failf("-O (--Format) is incompatible with -o (--format)")
	case options.Has("format") && options.Has("long"):
		return nil, c.Fatalf("Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.")
	case options.Has("steps"):
		return q, q.prepareSteps(c)
	}
	return q, q.prepareJobs(c)
}

// parseJobs reads the list of --jobs or --steps, which may also be the only operand.
func (q *squeue) parseJobs(c *command.Call, operands []string) error {
	list := cmp.Or(q.options.Last("jobs"), q.options.Last("steps"))
	if len(operands) > 0 && (q.options.Has("jobs") || q.options.Has("steps")) {
		list, operands = operands[0], operands[1:]
	}
	if len(operands) > 0 {
		return c.Failf("Unrecognized option: %s", operands[0])
	}
	for _, text := range splitList(list) {
		job, ok := parseSelector(text)
		if !ok {
			return c.Failf("Invalid job id: %s", text)
		}
		q.jobs = append(q.jobs, job)
	}
	return nil
}

func (q *squeue) parseStates(c *command.Call) error {
	words := splitList(q.options.Last("states"))
	switch {
	case hasFold(words, "all"):
	case len(words) > 0:
		var unknown string
		q.states, unknown = form.States(words)
		if unknown != "" {
			c.Errorf("Invalid job state specified: %s", unknown)
			c.Errorf("Valid job states include: %s\n", form.StateNames())
			return command.Failed
		}
	case q.options.Has("start"):
		q.states = []standin.State{standin.Pending}
	default:
		q.states = []standin.State{standin.Pending, standin.Running, standin.Completing}
	}
	return nil
}

// squeueLayout reads the format that the options or the environment give, or else the
// command's own. Slurm complains of a field that it does not know, and goes on.
func squeueLayout[R any](c *command.Call, options command.Given, table fields[R], noun, standard string) (l layout[R]) {
	if !options.Has("format") && !options.Has("Format") && !options.Has("long") && !options.Has("start") {
		options = squeueSyntax.FromEnvironment(c, []command.Variable{{Name: "SQUEUE_FORMAT2", Option: "Format"}, {Name: "SQUEUE_FORMAT", Option: "format"}})
	}
	var unknown []string
	switch {
	case options.Latest("Format", "format") == "Format":
		l, unknown = table.nameLayout(options.Last("Format"))
	case options.Last("format") == "%all":
		l, unknown = table.letterLayout(table.everyLetter("|", "|"))
	case options.Has("format"):
		l, unknown = table.letterLayout(options.Last("format"))
	default:
		l, unknown = table.letterLayout(standard)
	}
	for _, name := range unknown {
		c.Errorf("Invalid %s format specification: %s", noun, name)
	}
	return l
}

// squeueOrdering reads --sort, or else the command's own order.
func squeueOrdering[R any](c *command.Call, options command.Given, table fields[R], standard string) (ordering[R], error) {
	order, unknown := table.ordering(cmp.Or(options.Last("sort"), standard))
	if unknown != "" {
		return nil, c.Failf("Invalid sort specification: %s", unknown)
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
	if !o.Has("user") && !o.Has("me") && !o.Has("clusters") && q.nodes == nil {
		return q.list(ctx, s, query, nil, nil) // the usual call does without the overview
	}
	overview, err := s.overview(ctx)
	if err != nil {
		return err
	}
	clusters, err := s.Clusters(overview, splitList(o.Last("clusters")))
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
		if o.Has("clusters") && !o.Has("noheader") {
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
		return s.Failf("Invalid node name %s", slices.Min(slices.Collect(maps.Keys(unknown))))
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
	if len(q.jobs) == 1 && len(listing.Jobs) == 0 && !q.options.Has("steps") {
		s.Linef("slurm_load_jobs error: Invalid job id specified")
		return command.Failed
	}
	for _, name := range withoutJobs(strangers, listing.Jobs) {
		s.Errorf("Invalid user: %s\n", name)
	}
	if (q.options.Has("long") || q.options.Has("iterate")) && !q.options.Has("noheader") {
		s.line(s.dates.heading())
	}
	q.show(s, q.selected(listing.Jobs, users))
	return nil
}

func (q *squeue) selected(all []standin.Job, users []string) []*standin.Job {
	for _, o := range q.options {
		// An empty list selects nothing, as when a script's variable is not set.
		if o.HasValue && o.Value == "" && slices.Contains([]string{"accounts", "jobs", "name", "partitions", "qos", "states", "user"}, o.Name) {
			return nil
		}
	}
	jobs := make([]*standin.Job, 0, len(all))
	accounts, qos := splitList(q.options.Last("accounts")), splitList(q.options.Last("qos"))
	names, partitions := splitList(q.options.Last("name")), splitList(q.options.Last("partitions"))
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
