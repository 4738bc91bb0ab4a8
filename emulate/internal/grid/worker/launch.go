package worker

import (
	"context"
	"os"
	"slices"
	"syscall"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/worker/resources"
)

// A launch is the way in which a part's process is started, measured and cleared away.
type launch struct {
	program   string
	args, env []string
	// files are open in the process, from number 3 on.
	files []*os.File
	attr  syscall.SysProcAttr

	// watch measures the job until ctx ends, or until it has killed it for its memory.
	watch func(ctx context.Context, pid int) resources.Usage
	// account says what the job has used, once its process has ended.
	account func(*os.ProcessState) resources.Usage
	// clear ends what is left of the job outside its process group.
	clear func()
}

// newLaunch returns the launch of the part's command.
func (p *part) newLaunch(r *api.Result) (*launch, error) {
	if p.task.Command.Image != "" {
		return p.imageLaunch(r)
	}
	args, env := slices.Concat(p.worker.Wrap, p.task.Command.Args), p.environment()
	program := args[0]
	if len(p.worker.Wrap) == 0 { // a wrapper was found when the worker began
		var err error
		if program, err = lookPath(program, env, p.workDir()); err != nil {
			return nil, err
		}
	}
	return p.childLaunch(program, args, env)
}

// childLaunch is for a job whose processes descend from the worker. It holds them to
// their memory by a cgroup if it can, and else by watching them.
func (p *part) childLaunch(program string, args, env []string) (*launch, error) {
	delegation, watchedLimit := p.worker.delegation, p.task.Memory
	if delegation != nil && delegation.HoldsMemory {
		watchedLimit = 0
	}
	l := &launch{program: program, args: args, env: env, account: resources.UsageOf, clear: func() {}}
	l.watch = func(ctx context.Context, pid int) resources.Usage {
		return p.worker.watcher.Watch(ctx, pid, watchedLimit)
	}
	if delegation == nil {
		return l, nil
	}
	cgroup, err := delegation.NewCgroup(partName(p.id), p.task.Memory)
	if err != nil {
		return nil, err
	}
	cgroup.Enter(&l.attr)
	l.account = func(state *os.ProcessState) resources.Usage { return cgroup.Usage().Max(resources.UsageOf(state)) }
	l.clear = func() {
		if err := cgroup.Remove(); err != nil {
			p.worker.Log.Warn("a job's cgroup could not be removed", zap.Stringer("job", p.id.Job), zap.Error(err))
		}
	}
	return l, nil
}
