package change

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/calendar"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmsite"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// submissionOf returns what the options say of a job, whether sbatch or srun asks for it.
// Like the grid, it may return a refusal.
func (s *session) submissionOf(ctx context.Context, options command.Given, shape standin.Shape) (job standin.Submission, err error) {
	job.TestOnly = options.Has("test-only")
	job.Request = standin.Request{
		Name:          options.Last("job-name"),
		Comment:       options.Last("comment"),
		Partition:     options.Last("partition"),
		Account:       strings.ToLower(options.Last("account")),
		QOS:           strings.ToLower(options.Last("qos")),
		Shape:         shape,
		Held:          options.Has("hold"),
		KillIfInvalid: strings.EqualFold(options.Last("kill-on-invalid-dep"), "yes"),
	}
	if options.Has("mail-type") && !strings.EqualFold(options.Last("mail-type"), "none") {
		job.MailUser, job.MailType = options.Last("mail-user"), strings.ToUpper(options.Last("mail-type"))
	}
	if shape.GPUType != "" && !options.Has("quiet") {
		if err := s.noteGPUType(ctx, shape.GPUType); err != nil {
			return job, err
		}
	}
	if options.Has("overcommit") { // a node's tasks share the CPUs of one
		job.Tasks, job.TasksPerNode = max(shape.Nodes, 1), 0
	}
	noKill := options.Has("no-kill") && !slices.Contains([]string{"off", "no"}, strings.ToLower(options.Last("no-kill")))
	if noKill && max(shape.MaxNodes, shape.Nodes) > 1 {
		return job, command.Unsupported("--no-kill for a job on several nodes")
	}
	if options.Has("time") {
		job.Limit, _ = form.Limit(options.Last("time"))
	}
	if options.Has("nice") {
		job.Nice = nice(options.Last("nice"))
	}
	if options.Has("signal") {
		warning, _ := form.Warning(options.Last("signal"))
		job.Warning = &warning
	}
	if choice := options.Latest("requeue", "no-requeue"); choice != "" {
		job.Requeue = new(choice == "requeue")
	}
	if options.Has("begin") {
		job.Begin, err = s.moment(ctx, options.Last("begin"))
		if err != nil {
			return job, err
		}
	}
	if options.Has("account") && job.Account == "" { // to the grid that is the default, and to Slurm a mistake
		overview, err := s.overview(ctx)
		if err != nil || len(overview.Clusters[0].Accounting.Accounts) > 0 {
			return job, cmp.Or(err, refuse(standin.BadAccount))
		}
	}
	job.Launch, err = launchOf(s.Call, options)
	if err != nil {
		return job, err
	}
	return job, readLists(&job, options)
}

// noteGPUType says that a type is ignored, if no node names any.
func (s *session) noteGPUType(ctx context.Context, name string) error {
	overview, err := s.overview(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(overview.Clusters[0].Nodes, func(n standin.Node) bool { return len(n.GPUTypes) > 0 }) {
		s.Ignore("the type of GPU, " + name + ", since the cluster's have none")
	}
	return nil
}

// readLists adds the array and the dependencies. Slurm leaves those to its controller, and
// so their mistakes are refusals.
func readLists(job *standin.Submission, options command.Given) error {
	arrayOK := true
	if options.Last("array") != "" {
		job.Array, job.Throttle, arrayOK = form.Array(options.Last("array"))
	}
	after, afterOK := form.Dependencies(options.Last("dependency"))
	job.After = after
	switch {
	case options.Has("partition") && job.Partition == "":
		return refuse(standin.BadPartition)
	case options.Has("nodes") && job.MaxNodes == 0:
		return refuse(standin.TooManyNodes)
	case options.Last("reservation") != "":
		return refuse(badReservation)
	case job.Nice < 0:
		return refuse(badNice)
	case !arrayOK:
		return refuse(standin.BadArray)
	case !afterOK:
		return refuse(standin.BadDependency)
	}
	return nil
}

// moment reads a date of the grid's calendar.
func (s *session) moment(ctx context.Context, text string) (standin.Moment, error) {
	overview, err := s.overview(ctx)
	if err != nil {
		return standin.Moment{}, err
	}
	return calendar.Parse(text, overview.Now, calendar.Future)
}

func launchOf(c *command.Call, options command.Given) (standin.Launch, error) {
	here, err := syscall.Getwd() // unlike os.Getwd, which believes $PWD, it gives the path that Slurm does
	if err != nil {
		return standin.Launch{}, os.NewSyscallError("getcwd", err)
	}
	dir := options.Last("chdir")
	if dir != "" && !filepath.IsAbs(dir) {
		dir = here + "/" + dir
	}
	file := func(option string) string {
		if strings.EqualFold(options.Last(option), "none") {
			return os.DevNull
		}
		return options.Last(option)
	}
	return standin.Launch{
		Dir:        cmp.Or(dir, here),
		SubmitDir:  here,
		Output:     file("output"),
		Error:      file("error"),
		Input:      file("input"),
		Append:     strings.HasPrefix(strings.ToLower(options.Last("open-mode")), "a"),
		Umask:      umask(),
		SubmitLine: strings.Join(append([]string{c.Name}, c.Args...), " "),
	}, nil
}

func umask() int {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return mask
}

// submit hands a job to the first of some clusters that has CPUs free for it, or else to the
// first that takes it.
func (s *session) submit(ctx context.Context, job standin.Submission, clusterList string) (*standin.Accepted, error) {
	clusters, err := s.clusters(ctx, clusterList)
	if err != nil {
		return nil, err
	}
	var free, busy []string
	if len(clusters) > 1 {
		for _, cluster := range clusters {
			trial := job
			trial.Cluster, trial.TestOnly = cluster, true
			tried, err := s.grid.Submit(ctx, trial)
			switch {
			case err != nil: // if all refuse, the first will say why
			case s.hasRoom(ctx, tried.Trial):
				free = append(free, cluster)
			default:
				busy = append(busy, cluster)
			}
		}
	}
	job.Cluster = cmp.Or(slices.Concat(free, busy, clusters)...)
	return s.grid.Submit(ctx, job)
}

// hasRoom reports whether a job's partition has as many CPUs free as the job asks for.
func (s *session) hasRoom(ctx context.Context, job *standin.Job) bool {
	overview, err := s.overview(ctx)
	if err != nil {
		return false
	}
	free := 0
	for _, cluster := range command.ClustersNamed(overview, job.Cluster) {
		for _, partition := range cluster.Partitions {
			for i, node := range cluster.Nodes {
				if partition.Name == job.Partition && node.Down == 0 && partition.Nodes.Intersect(protocol.NodeRange(i, 1)) != nil {
					free += max(node.Cores, 1) - node.Used.Cores
				}
			}
		}
	}
	return free >= job.CPUs
}

// reportTrial prints the answer to --test-only.
func (s *session) reportTrial(ctx context.Context, accepted *standin.Accepted, err error) error {
	if code := standin.CodeOf(err); code == standin.TooMuchMemory || code == standin.TooManyCPUs {
		err = refuse(standin.NoSuchNodes) // a trial does not say what is lacking
	}
	if err != nil {
		return reportRefusal(s.Call, "allocation failure", err)
	}
	job := accepted.Trial
	s.Infof("Job %d to start at %s using %d processors on nodes %s in partition %s",
		job.ID, slurmsite.FormatDate(job.Start), job.CPUs, job.NodeList, job.Partition)
	if !s.hasRoom(ctx, job) {
		s.Ignore("other jobs in this forecast, and they fill the partition")
	}
	return nil
}
