package change

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/getopt"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/step"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

const (
	nodesAreBusy = "Requested nodes are busy"
	// claimsFile is in the grid's folder, and retryClaim is how often a step that waits for
	// others looks there.
	claimsFile = "steps.lock"
	retryClaim = 50 * time.Millisecond
)

// hosts returns the names in a list, which has none if it is empty.
func hosts(list string) (names []string, ok bool) {
	names, err := slurmconf.Hosts(list)
	return names, err == nil
}

// nodes returns those of the job.
func (l *launcher) nodes() (nodes []step.Node) {
	for _, share := range l.job.Job.Detail.Shares {
		names, _ := hosts(share.NodeList)
		for _, name := range names {
			nodes = append(nodes, step.Node{Name: name, CPUs: share.Cores})
		}
	}
	return nodes
}

// cannotCreate prints why there is no step.
func (l *launcher) cannotCreate(why string) error {
	return l.Failf("Unable to create step for job %d: %s", l.job.Job.ID, why)
}

func (l *launcher) wishOf(shape standin.Shape) step.Wish {
	return step.Wish{
		Nodes: shape.Nodes, MaxNodes: shape.MaxNodes, Tasks: shape.Tasks, CPUsPerTask: shape.CPUsPerTask,
		Exact:      !l.options.Has("whole") && (l.options.Has("exact") || l.options.Has("exclusive") || l.options.Has("cpus-per-task")),
		Overcommit: l.options.Has("overcommit"),
		Cyclic:     nodeDistribution(l.options.Last("distribution")) == "cyclic",
	}
}

// wishInJob returns what the step asks of a job that was there before. The job's variables
// make its counts of nodes and tasks the default.
func (l *launcher) wishInJob() (step.Wish, error) {
	names := step.Layout(l.nodes()).Names()
	wanted, most, _ := form.NodeRange(l.options.Last("nodes"))
	// Here a list of nodes has some that the step must have, and does not count them.
	counts := slices.DeleteFunc(slices.Clone(l.options), func(o getopt.Given) bool {
		return !slices.Contains([]string{"nodes", "ntasks", "ntasks-per-node", "cpus-per-task"}, o.Name)
	})
	shape, err := shapeOf(l.Call, counts)
	if err != nil {
		return step.Wish{}, err
	}
	if shape.TasksPerNode > 0 && most > 0 && shape.Tasks > shape.TasksPerNode && shape.Tasks/most != shape.TasksPerNode {
		l.inform("Warning: can't honor --ntasks-per-node set to %d which doesn't match the requested tasks %d "+
			"with the number of requested nodes %d. Ignoring --ntasks-per-node.", shape.TasksPerNode, shape.Tasks, most)
	}
	if wanted > len(names) {
		return step.Wish{}, l.Failf("Only allocated %d nodes asked for %d", len(names), wanted)
	}
	if err := l.checkAmounts(); err != nil {
		return step.Wish{}, err
	}

	wish := l.wishOf(shape)
	if wish.Nodes == 0 {
		wish.Nodes = min(cmp.Or(wish.Tasks, len(names)), len(names))
	}
	required, requiredOK := hosts(l.options.Last("nodelist"))
	excluded, excludedOK := hosts(l.options.Last("exclude"))
	wish.Required = slices.Compact(slices.Sorted(slices.Values(required)))
	wish.Excluded = slices.Concat(excluded, names[:min(count(l.options, "relative"), len(names))])
	usable := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(wish.Excluded, name) })
	if !l.line.Has("nodes") {
		wish.Nodes = max(min(wish.Nodes, len(usable)), len(wish.Required), 1)
	}
	lacking := slices.ContainsFunc(required, func(name string) bool { return !slices.Contains(usable, name) })
	if !requiredOK || !excludedOK || lacking || len(usable) < wish.Nodes {
		return step.Wish{}, l.cannotCreate(noSuchNodes)
	}
	return wish, nil
}

// checkAmounts fails if the step asks for memory or GPUs that the job does not have.
func (l *launcher) checkAmounts() error {
	share := l.job.Job.Detail.Shares[0]
	perNode, _, gresOK := form.Gres(cmp.Or(l.line.Last("gres"), "none"))
	gpus := perNode * l.job.Job.Nodes
	for _, name := range []string{"gpus", "gpus-per-node", "gpus-per-task"} {
		if l.line.Has(name) {
			n, _, _ := form.GPUs(l.line.Last(name))
			gpus = max(gpus, n)
		}
	}
	switch {
	case !gresOK || gpus > l.job.Job.GPUs:
		if l.job.Job.GPUs == 0 {
			l.Errorf("Step requested GRES but job doesn't have GRES")
		}
		return l.cannotCreate("Invalid generic resource (gres) specification")
	case share.Memory > 0 && max(bytesOf(l.line, "mem"), bytesOf(l.line, "mem-per-cpu")) > share.Memory:
		return l.cannotCreate("Memory required by task is not available")
	}
	return nil
}

// place returns where the step goes, once the job's other steps leave room for it.
func (l *launcher) place(ctx context.Context, wish step.Wish, claims *step.Claims) (step.Layout, error) {
	nodes, id := l.nodes(), l.job.Job.ID
	alone := wish.Lay(nodes)
	if alone == nil {
		return nil, l.cannotCreate(sentences[standin.TooManyTasks])
	}
	if l.options.Has("overlap") {
		return alone, nil
	}
	patience := time.Now().Add(time.Duration(count(l.options, "immediate")) * time.Second)
	for waited := false; ; waited = true {
		layout, err := claims.Take(wish, nodes)
		switch {
		case layout != nil && waited:
			l.inform("Step created for job %d", id)
			return layout, nil
		case layout != nil || err != nil:
			return layout, err
		case l.options.Has("immediate") && time.Now().After(patience):
			return nil, l.cannotCreate(nodesAreBusy)
		case !waited:
			l.inform("Job %d step creation temporarily disabled, retrying (%s)", id, nodesAreBusy)
		}
		time.Sleep(retryClaim)
		now, stop, err := l.watchUntilStopped(ctx, standin.Watch{Job: id})
		switch {
		case stop != 0:
			l.inform("Cancelled pending job step with signal %d", stop)
			return nil, l.cannotCreate(alreadyOver)
		case err != nil:
			return nil, l.cannotCreate(sentence(err))
		case l.isOver(now):
			return nil, l.cannotCreate(alreadyOver)
		}
	}
}

// isOver reports whether the attempt at the job that the step belongs to has ended.
func (l *launcher) isOver(news *standin.Watched) bool {
	return news.Job.State != standin.Running || news.Job.Restarts != l.job.Job.Restarts
}
