package change

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var scancelSyntax = command.Syntax{
	Operands: "[JOB[_TASKS][.STEP]...]",
	Purpose:  "Cancel or signal the jobs that are named and pass all filters.",
	Options: []command.Option{
		{Name: "account", Letter: 'A', Value: "NAME", Help: "only jobs of this account"},
		{Name: "batch", Letter: 'b', Help: "signal only the script's own process"},
		{Name: "ctld", Help: command.Always},
		{Name: "full", Letter: 'f', Help: "signal the script, its children and the steps"},
		{Name: "help", Help: "print this list"},
		{Name: "hurry", Letter: 'H', Help: command.Always},
		{Name: "interactive", Letter: 'i', Help: "ask about each job"},
		{Name: "cluster", Means: "clusters"},
		{Name: "clusters", Letter: 'M', Value: "NAMES", Help: "jobs of these sites"},
		{Name: "jobname", Means: "name"},
		{Name: "me", Help: "only your own jobs"},
		{Name: "name", Letter: 'n', Value: "NAME", Help: "only jobs of this name"},
		{Name: "nodelist", Letter: 'w', Value: "HOSTS", Help: "only jobs on any of these nodes"},
		{Name: "partition", Letter: 'p', Value: "NAME", Help: "only jobs in this partition"},
		{Name: "qos", Letter: 'q', Value: "NAME", Help: "only jobs of this quality of service"},
		{Name: "quiet", Letter: 'Q', Help: "say nothing of jobs that are unknown or over"},
		{Name: "reservation", Letter: 'R', Value: "NAME", Help: "no jobs, since there are no reservations"},
		{Name: "sibling", Value: "NAME", Help: command.Refused},
		{Name: "signal", Letter: 's', Value: "SIG", Help: "send this signal to the steps, and do not cancel"},
		{Name: "state", Letter: 't', Value: "STATE", Help: "only jobs that are PENDING, or RUNNING"},
		command.UsageOption,
		{Name: "user", Letter: 'u', Value: "USER", Help: "only jobs of this user"},
		{Name: "verbose", Letter: 'v', Help: "say what is done, and which jobs are unknown or over"},
		command.VersionOption,
		{Name: "wckey", Value: "KEY", Help: command.Refused},
	},
}

var scancelVariables = []command.Variable{
	{Name: "SCANCEL_ACCOUNT", Option: "account"},
	{Name: "SCANCEL_BATCH", Option: "batch"},
	{Name: "SCANCEL_FULL", Option: "full"},
	{Name: "SCANCEL_INTERACTIVE", Option: "interactive"},
	{Name: "SCANCEL_NAME", Option: "name"},
	{Name: "SCANCEL_PARTITION", Option: "partition"},
	{Name: "SCANCEL_QOS", Option: "qos"},
	{Name: "SCANCEL_STATE", Option: "state"},
	{Name: "SCANCEL_USER", Option: "user"},
	{Name: "SCANCEL_VERBOSE", Option: "verbose"},
	{Name: "SLURM_CLUSTERS", Option: "clusters"},
}

var scancelFilters = []string{"account", "me", "name", "nodelist", "partition", "qos", "reservation", "state", "user"}

// Slurm's scancel exits with the last byte of its number for an error.
const (
	exitUnknownJob = 225
	exitDenied     = 210
)

// A target is a job, tasks of an array, or a step, with the text that has named it.
type target struct {
	text string
	job  standin.Ref
	step *int
}

// A cancellation is a call of scancel.
type cancellation struct {
	*session
	options command.Given
	// signal is 0 to cancel.
	signal int
	// state is that of --state, or empty.
	state  standin.State
	status int
}

// Scancel cancels or signals jobs and steps.
func Scancel(ctx context.Context, c *command.Call) error {
	line, operands, err := scancelSyntax.Parse(c)
	if err != nil {
		return err
	}
	k := &cancellation{options: slices.Concat(scancelSyntax.FromEnvironment(c, scancelVariables), line)}
	if err := k.readValues(c); err != nil {
		return err
	}
	targets, err := readTargets(c, operands)
	if err != nil {
		return err
	}
	filtered := slices.ContainsFunc(scancelFilters, k.options.Has)
	if len(targets) == 0 && !filtered {
		return c.Failf("No job identification provided")
	}
	return withSession(ctx, c, func(s *session) error {
		k.session = s
		clusters, err := s.clusters(ctx, k.options.Last("clusters"))
		if err != nil {
			return err
		}
		// Only a plain cancellation goes ahead without a look at the queue.
		if filtered || k.signal != 0 || k.options.Has("interactive") {
			targets, err = k.choose(ctx, clusters, targets)
			if err != nil {
				return err
			}
		}
		if err := k.send(ctx, targets); err != nil {
			return err
		}
		return command.Exit(k.status)
	})
}

func (k *cancellation) readValues(c *command.Call) error {
	if k.options.Has("signal") {
		signal, ok := form.Signal(k.options.Last("signal"))
		if !ok {
			c.Linef("Unknown job signal: %s", k.options.Last("signal"))
			return command.Failed
		}
		k.signal = signal
	}
	if _, ok := hosts(k.options.Last("nodelist")); !ok {
		return c.Failf("Invalid node name %s", k.options.Last("nodelist"))
	}
	k.state, _ = form.State(k.options.Last("state"))
	if k.options.Has("state") && k.state == "" {
		c.Linef("Invalid job state specified: %s", k.options.Last("state"))
		c.Linef("Valid job states are PENDING, RUNNING, and SUSPENDED")
		return command.Failed
	}
	return nil
}

func readTargets(c *command.Call, operands []string) (targets []target, err error) {
	for _, operand := range operands {
		texts := form.SplitJobs(operand)
		if operand == "" || strings.HasSuffix(operand, ",") {
			texts = append(texts, "")
		}
		for _, text := range texts {
			name, step, hasStep := strings.Cut(text, ".")
			job, jobOK := form.Job(name)
			number, stepOK := form.Number(step)
			if !jobOK || hasStep && !stepOK {
				return nil, c.Failf("Invalid job id %s", text)
			}
			t := target{text: text, job: job}
			if hasStep {
				t.step = &number
			}
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// covers reports whether a reference names a job.
func covers(ref standin.Ref, job standin.Job) bool {
	if ref.Tasks != nil {
		return job.Array == ref.ID && slices.Contains(ref.Tasks, job.Task)
	}
	return job.ID == ref.ID || job.Array == ref.ID
}

// targetOf names one job, and not the whole array of which it may be the first task.
func targetOf(job standin.Job) target {
	if job.Array == 0 {
		return target{text: strconv.Itoa(int(job.ID)), job: standin.Ref{ID: job.ID}}
	}
	return target{text: strconv.Itoa(int(job.Array)) + "_" + strconv.Itoa(job.Task), job: standin.Ref{ID: job.Array, Tasks: []int{job.Task}}}
}

// choose returns the open jobs that pass the filters, among those named if there are any.
func (k *cancellation) choose(ctx context.Context, clusters []string, named []target) (chosen []target, err error) {
	passes, err := k.filter(ctx)
	if err != nil {
		return nil, err
	}
	query := standin.Query{Clusters: clusters, Open: true}
	for _, t := range named {
		query.IDs = append(query.IDs, t.job.ID)
	}
	listing, err := k.grid.Jobs(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, t := range named {
		if !slices.ContainsFunc(listing.Jobs, func(job standin.Job) bool { return covers(t.job, job) }) {
			k.status = 1
			if !k.options.Has("quiet") {
				k.Errorf("Kill job error on job id %s: %s", t.text, sentences[standin.UnknownJob])
			}
		}
	}
	answers := bufio.NewReader(k.Stdin)
	for _, job := range listing.Jobs {
		i := slices.IndexFunc(named, func(t target) bool { return covers(t.job, job) })
		if len(named) > 0 && i < 0 || !passes(job) {
			continue
		}
		t := targetOf(job)
		if i >= 0 {
			t.step = named[i].step
		}
		if !k.options.Has("interactive") || k.confirm(answers, t, job) {
			chosen = append(chosen, t)
		}
	}
	return chosen, nil
}

func (k *cancellation) filter(ctx context.Context) (func(standin.Job) bool, error) {
	user, err := k.user(ctx)
	if err != nil {
		return nil, err
	}
	nodes, _ := hosts(k.options.Last("nodelist"))
	onNodes := func(job standin.Job) bool {
		held, _ := hosts(job.NodeList)
		return slices.ContainsFunc(held, func(node string) bool { return slices.Contains(nodes, node) })
	}
	has, last := k.options.Has, k.options.Last
	return func(job standin.Job) bool {
		return !has("reservation") &&
			(user == "" || job.User == user) &&
			(k.state == "" || job.State == k.state) &&
			(!has("name") || job.Name == last("name")) &&
			(!has("account") || strings.EqualFold(job.Account, last("account"))) &&
			(!has("qos") || strings.EqualFold(job.QOS, last("qos"))) &&
			(!has("partition") || job.Partition == last("partition")) &&
			(!has("nodelist") || onNodes(job))
	}, nil
}

// user returns the one whose jobs are meant, or "" for anyone's.
func (k *cancellation) user(ctx context.Context) (string, error) {
	overview, err := k.overview(ctx)
	switch {
	case err != nil:
		return "", err
	case k.options.Latest("me", "user") == "user":
		name, known := command.UserNamed(overview, k.options.Last("user"))
		if known {
			return name, nil
		}
		// A user of the background load is known only by their jobs.
		listing, err := k.grid.Jobs(ctx, standin.Query{Clusters: []string{"all"}, Users: []string{name}})
		if err == nil && len(listing.Jobs) == 0 {
			return "", k.Failf("Invalid user name: %s", name)
		}
		return name, err
	case k.options.Has("me"):
		return overview.Owner.User, nil
	}
	return "", nil
}

// confirm asks until the answer is yes or no, or there is none.
func (k *cancellation) confirm(answers *bufio.Reader, t target, job standin.Job) bool {
	for {
		k.Printf("Cancel job_id=%s name=%s partition=%s [y/n]? ", t.text, job.Name, job.Partition)
		answer, err := answers.ReadString('\n')
		answer = strings.ToLower(answer)
		if strings.HasPrefix(answer, "y") || strings.HasPrefix(answer, "n") || err != nil {
			return strings.HasPrefix(answer, "y")
		}
	}
}

// controlOf returns the request for a job, or for one of its steps.
func (k *cancellation) controlOf(step *int) standin.Control {
	delivery := standin.Delivery{Number: k.signal, Batch: k.options.Has("batch"), Full: k.options.Has("full")}
	if k.signal == 0 {
		delivery.Number = int(syscall.SIGKILL)
	}
	switch {
	case step != nil:
		delivery.Step = step
	case delivery.Number == int(syscall.SIGKILL):
		return standin.Control{Action: standin.Cancel}
	}
	return standin.Control{Action: standin.Signal, Signal: delivery}
}

// send acts on the targets. Whole jobs go in one request, so that none of them starts on
// the nodes that another leaves.
func (k *cancellation) send(ctx context.Context, targets []target) error {
	whole := k.controlOf(nil)
	for _, t := range targets {
		k.announce(t)
		if t.step == nil {
			whole.Jobs = append(whole.Jobs, t.job)
			continue
		}
		err := k.control(ctx, k.controlOf(t.step), t.job)
		refusal, refused := errors.AsType[*standin.Refusal](err)
		switch {
		case err == nil:
		case !refused:
			return err
		case k.signal != 0:
			k.report(t, refusal)
		default:
			k.Errorf("Kill job error on job step id %d: %s", t.job.ID, sentence(err))
			k.status = exitUnknownJob
		}
	}
	if len(whole.Jobs) == 0 {
		return nil
	}
	refused, err := k.grid.Control(ctx, whole)
	for _, r := range refused {
		i := slices.IndexFunc(targets, func(t target) bool { return t.job.ID == r.Job.ID && slices.Equal(t.job.Tasks, r.Job.Tasks) })
		k.report(targets[max(i, 0)], &r.Refusal)
	}
	return err
}

func (k *cancellation) announce(t target) {
	kind := "job"
	switch {
	case t.step != nil:
		kind = "step"
	case k.options.Has("batch"):
		kind = "batch job"
	case k.options.Has("full"):
		kind = "full job"
	}
	switch {
	case !k.options.Has("verbose"):
	case k.signal == 0 || k.signal == int(syscall.SIGKILL):
		k.Infof("Terminating %s %s", kind, t.text)
	default:
		k.Infof("Signal %d to %s %s", k.signal, kind, t.text)
	}
}

// report tells of a refusal. That a job is gone is no failure, since that was the aim.
func (k *cancellation) report(t target, refusal *standin.Refusal) {
	why := sentence(refusal)
	switch refusal.Code {
	case standin.Denied:
		k.status = exitDenied
	case standin.Finished, standin.UnknownJob, standin.UnknownStep:
		if !k.options.Has("verbose") {
			return
		}
		if refusal.Code == standin.Finished {
			why = alreadyOver
		}
	default:
		k.status = 1
	}
	k.Errorf("Kill job error on job id %s: %s", t.text, why)
}
