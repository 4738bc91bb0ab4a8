package change

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/shlex"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/view"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
)

var scontrolSyntax = command.Syntax{
	Operands: "[VERB...]",
	Purpose: "The verbs are show, ping, version, update JobId=JOBS KEY=VALUE..., and hold, uhold,\n" +
		"release, requeue or requeuehold with JOBS. Without one, each line of standard input is one.",
	Options: []command.Option{
		{Name: "all", Letter: 'a', Help: command.Always},
		{Name: "cluster", Means: "clusters"},
		{Name: "clusters", Letter: 'M', Value: "NAME", Help: "ask this site"},
		{Name: "details", Letter: 'd', Help: "show more"},
		{Name: "federation", Help: command.Always},
		{Name: "future", Letter: 'F', Help: command.Always},
		{Name: "help", Letter: 'h', Help: "print this list"},
		{Name: "hide", Help: command.Always},
		{Name: "local", Help: command.Always},
		{Name: "oneliner", Letter: 'o', Help: "show each record on one line"},
		{Name: "quiet", Letter: 'Q', Help: "print no errors about jobs"},
		{Name: "sibling", Help: command.Always},
		{Name: "uid", Letter: 'u', Value: "UID", Help: command.Refused},
		command.UsageOption,
		command.VerboseOption,
		command.VersionOption,
	},
}

// A verb is one of scontrol's. It may be abbreviated to its first letters.
type verb struct {
	name    string
	letters int
	// needsMore says that it cannot stand alone.
	needsMore bool
	// do is nil for a verb that is not modelled.
	do func(k *controller, ctx context.Context, words []string) error
}

func verbs() []verb {
	return []verb{
		{"hold", 4, true, holding(standin.Hold)},
		{"uhold", 5, true, holding(standin.Hold)},
		{"release", 3, true, holding(standin.Release)},
		{"requeue", 3, true, requeueing(standin.Requeue)},
		{"requeuehold", 11, true, requeueing(standin.RequeueHold)},
		{"update", 1, false, (*controller).update},
		{"show", 3, false, (*controller).show},
		{"ping", 3, false, (*controller).ping},
		{"version", 4, false, (*controller).version},
		{"help", 2, false, (*controller).help},
		{"suspend", 2, true, (*controller).deny},
		{"resume", 3, true, (*controller).deny},
		{"top", 3, true, (*controller).deny},
		{"reconfigure", 3, false, forOperators("slurm_reconfigure error")},
		{"shutdown", 8, false, forOperators("slurm_shutdown error")},
		{"completing", 2, false, nil},
		{"create", 2, false, nil},
		{"delete", 3, false, nil},
		{"listpids", 1, false, nil},
		{"notify", 1, false, nil},
		{"pidinfo", 3, false, nil},
		{"reboot", 3, false, nil},
		{"setdebug", 3, false, nil},
		{"takeover", 8, false, nil},
		{"token", 3, false, nil},
		{"wait_job", 2, false, nil},
		{"write", 5, false, nil},
	}
}

// A controller is a call of scontrol.
type controller struct {
	*command.Call
	view.ShowOptions
}

// Scontrol shows and changes jobs.
func Scontrol(ctx context.Context, c *command.Call) error {
	line, words, err := scontrolSyntax.Parse(c)
	if err != nil {
		return err
	}
	options := append(scontrolSyntax.FromEnvironment(c, []command.Variable{{Name: "SLURM_CLUSTERS", Option: "clusters"}}), line...)
	k := &controller{c, view.ShowOptions{
		Details:  len(options) - len(options.Without("details")),
		OneLiner: options.Has("oneliner"),
		Quiet:    options.Has("quiet"),
		Cluster:  options.Last("clusters"),
	}}
	if k.Cluster != "" {
		err := withSession(ctx, c, func(s *session) error {
			_, err := s.clusters(ctx, k.Cluster)
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(words) == 0 {
		return k.converse(ctx)
	}
	return k.obey(ctx, words)
}

// converse obeys the lines of standard input, and fails at the end if any of them has.
func (k *controller) converse(ctx context.Context) (outcome error) {
	for lines := bufio.NewScanner(k.Stdin); ; {
		k.Printf("scontrol: ")
		more := lines.Scan()
		k.Printf("%s\n", lines.Text())
		if err := lines.Err(); err != nil {
			return fmt.Errorf("read standard input: %w", err)
		}
		words, err := shlex.Split(lines.Text())
		if !more || len(words) > 0 && (command.Abbreviates(words[0], "quit", 4) || command.Abbreviates(words[0], "exit", 1)) {
			return outcome
		}
		if err == nil && len(words) > 0 {
			err = k.obey(ctx, words)
		}
		if err == nil {
			continue
		}
		if _, said := errors.AsType[command.Exit](err); !said {
			k.Errorf("%v", err)
		}
		outcome = command.Failed
	}
}

func (k *controller) obey(ctx context.Context, words []string) error {
	for _, v := range verbs() {
		switch {
		case !command.Abbreviates(words[0], v.name, v.letters):
		case v.do == nil:
			return command.Unsupported("scontrol " + v.name)
		case len(words) == 1 && v.name == "update":
			return k.complain("too few arguments for %s keyword", words[0])
		case len(words) == 1 && v.needsMore:
			return k.complain("too few arguments for keyword:%s", words[0])
		default:
			return v.do(k, ctx, words[1:])
		}
	}
	k.Linef("invalid keyword: %s", words[0])
	return command.Failed
}

// complain prints a line, unless that is not wanted, and fails.
func (k *controller) complain(format string, args ...any) error {
	if !k.Quiet {
		k.Linef(format, args...)
	}
	return command.Failed
}

func (k *controller) show(ctx context.Context, words []string) error {
	return view.Show(ctx, k.Call, k.ShowOptions, words)
}

func (k *controller) ping(ctx context.Context, _ []string) error { return view.Ping(ctx, k.Call) }

func (k *controller) version(context.Context, []string) error {
	scontrolSyntax.Answer(k.Call, command.Given{{Name: "version"}})
	return nil
}

func (k *controller) help(context.Context, []string) error {
	scontrolSyntax.Answer(k.Call, command.Given{{Name: "help"}})
	return nil
}

// forOperators returns a verb that fails as it does for a user who is no operator.
func forOperators(lead string) func(*controller, context.Context, []string) error {
	return func(k *controller, _ context.Context, _ []string) error {
		return k.complain("%s: %s", lead, sentences[notTheOwner])
	}
}

// deny is a verb that only an operator may apply to jobs.
func (k *controller) deny(_ context.Context, words []string) error {
	return k.complain("%s for job %s", sentences[standin.Denied], words[0])
}

// splitJobs splits a list of jobs. An empty one, as from a script's variable that is not set,
// gives an empty id, which is refused.
func splitJobs(list string) []string {
	jobs := form.SplitJobs(list)
	if len(jobs) == 0 {
		return []string{""}
	}
	return jobs
}

// forEachJob acts on each job of a list, and reports the refusals. It returns the last of
// those, or the first error of another kind.
func (k *controller) forEachJob(list []string, act func(standin.Ref) error) (refusal, err error) {
	for _, text := range list {
		job, ok := form.Job(text)
		err := refuse(standin.UnknownJob)
		if ok {
			err = act(job)
		}
		switch {
		case err == nil:
			continue
		case standin.CodeOf(err) == "":
			return nil, err
		case job.Tasks != nil:
			refusal = k.complain("%s: %s", text, sentence(err))
		default:
			_ = k.complain("%s for job %s", sentence(err), text)
			refusal = err
		}
	}
	return refusal, nil
}

// holding returns the verb hold or release. Each word is a list of jobs, or Name=NAME.
func holding(action standin.Action) func(*controller, context.Context, []string) error {
	return func(k *controller, ctx context.Context, words []string) error {
		return withSession(ctx, k.Call, func(s *session) (outcome error) {
			for _, word := range words {
				list, err := k.jobsMeant(ctx, s, word)
				if err != nil {
					return err
				}
				refusal, err := k.forEachJob(list, func(job standin.Ref) error { return s.control(ctx, standin.Control{Action: action}, job) })
				switch {
				case err != nil:
					return err
				case standin.CodeOf(refusal) != "":
					outcome = k.complain("slurm_suspend error: %s", sentence(refusal))
				case refusal != nil:
					outcome = refusal
				}
			}
			return outcome
		})
	}
}

// jobsMeant returns the list of jobs that JOBS, JobId=JOBS or Name=NAME stands for.
func (k *controller) jobsMeant(ctx context.Context, s *session, word string) ([]string, error) {
	key, value, hasKey := strings.Cut(word, "=")
	switch {
	case hasKey && command.Abbreviates(key, "jobid", 3):
		return splitJobs(value), nil
	case !hasKey || !strings.EqualFold(key, "name") && !strings.EqualFold(key, "jobname"):
		return splitJobs(word), nil
	}
	clusters, err := s.clusters(ctx, k.Cluster)
	if err != nil {
		return nil, err
	}
	listing, err := s.grid.Jobs(ctx, standin.Query{Clusters: clusters, Names: []string{value}, Open: true})
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, job := range listing.Jobs {
		ids = append(ids, targetOf(job).text)
	}
	return ids, nil
}

// requeueing returns the verb requeue or requeuehold.
func requeueing(action standin.Action) func(*controller, context.Context, []string) error {
	return func(k *controller, ctx context.Context, words []string) error {
		if key, value, _ := strings.Cut(words[0], "="); command.Abbreviates(key, "jobid", 3) {
			words[0] = value
		}
		for _, word := range words {
			if strings.EqualFold(word, "incomplete") || strings.HasPrefix(strings.ToLower(word), "state=") {
				return command.Unsupported("requeueing with " + word)
			}
		}
		return withSession(ctx, k.Call, func(s *session) error {
			return k.applyTo(strings.Join(words, ","), func(job standin.Ref) error { return s.control(ctx, standin.Control{Action: action}, job) })
		})
	}
}

// applyTo is forEachJob for a verb that has no more to say.
func (k *controller) applyTo(list string, act func(standin.Ref) error) error {
	refusal, err := k.forEachJob(splitJobs(list), act)
	if refusal != nil {
		return command.Failed
	}
	return err
}
