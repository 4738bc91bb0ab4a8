package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
	"github.com/gridstage/gridstage/protocol"
)

// A part is one process of a job, from its inputs to its result.
type part struct {
	worker *worker
	id     api.PartID
	task   *api.Task
	files  api.Files
	// dir holds the job's folder, and beside it what the process prints.
	dir string

	// wanted ends when the grid wants nothing more of the part, and stopping
	// already when it wants the process ended.
	wanted, stopping context.Context
	drop, stop       context.CancelFunc
	// suspending ends when it wants the process to save its state.
	suspending context.Context
	suspend    context.CancelFunc

	// All files are opened before the process starts, so that it cannot put a
	// link in the place of one.
	folder         *os.Root
	stdout, stderr atomic.Pointer[os.File]

	result *api.Result // guarded by the worker's lock
}

func (w *worker) newPart(id api.PartID, task *api.Task) *part {
	p := &part{worker: w, id: id, task: task, files: api.Files{Conn: w.files, Job: id.Job}, dir: w.home.partDir(id)}
	p.wanted, p.drop = context.WithCancel(context.Background())
	p.stopping, p.stop = context.WithCancel(p.wanted)
	p.suspending, p.suspend = context.WithCancel(context.Background())
	return p
}

// run takes the part from its inputs to its result, which it hands to the worker.
func (p *part) run() {
	defer p.clear()
	defer context.AfterFunc(p.worker.shutdown.evicting, p.stop)()
	result := p.produce()
	p.worker.Log.Info("a process ended", zap.Stringer("job", p.id.Job), zap.Int("rank", p.id.Rank),
		zap.String("state", string(result.Verdict.State)), zap.String("reason", result.Verdict.Reason))
	p.worker.finished(p, result)
}

func (p *part) produce() *api.Result {
	result := new(api.Result)
	began := time.Now()
	staged := p.prepare()
	switch {
	case staged != nil:
		result.Verdict = failure("its inputs could not be staged: %v", staged)
	case p.task.Malleable:
		result.Verdict = p.executeMalleable(result)
	default:
		result.Verdict = p.execute(result)
	}
	if p.interrupted(result, time.Since(began)) {
		// The verdict is for a grid of a release that does not know Interrupted.
		return &api.Result{Interrupted: true, Verdict: failure("its worker was shut down")}
	}
	if staged != nil {
		return result
	}
	if err := p.collect(result); err != nil && result.Verdict.State == protocol.Succeeded {
		result.Verdict = failure("%v", err)
	} else if err != nil {
		result.Verdict.Reason += ", and " + err.Error()
	}
	if p.task.Digest && result.Verdict.State == protocol.Succeeded {
		digest, err := p.digest()
		if err != nil {
			// A shutdown ends the filters of a comparison as it does a job.
			result.Verdict = failure("its outputs could not be compared: %v", err)
			result.Interrupted = p.interrupted(result, 0)
		}
		result.Digest = digest
	}
	return result
}

// interrupted reports whether a result is only that of the worker's shutdown.
func (p *part) interrupted(r *api.Result, ran time.Duration) bool {
	switch {
	case r.Saved != nil, r.OverMemory, r.Verdict.State == protocol.WalltimeReached:
		return false
	case p.stopping.Err() != nil: // the signal was the worker's own
		return p.worker.shutdown.evicting.Err() != nil
	}
	return p.worker.shutdown.caused(r.Verdict, ran)
}

func failure(format string, args ...any) api.Verdict {
	return api.Verdict{State: protocol.Failed, Reason: fmt.Sprintf(format, args...), ExitCode: api.ExitOther}
}

func (p *part) workDir() string { return filepath.Join(p.dir, "work") }
func (p *part) tempDir() string { return filepath.Join(p.dir, "tmp") }

func (p *part) prepare() (err error) {
	if err := api.CheckCommand(&p.task.Command); err != nil {
		return err
	}
	for _, dir := range []string{p.dir, p.workDir(), p.tempDir()} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	for name, log := range map[string]*atomic.Pointer[os.File]{"stdout": &p.stdout, "stderr": &p.stderr} {
		f, err := os.OpenFile(filepath.Join(p.dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		log.Store(f)
	}
	p.folder, err = os.OpenRoot(p.workDir())
	for i := 0; i < len(p.task.Inputs) && err == nil; i++ {
		err = p.stage(i)
	}
	return err
}

// collect stores what the process left, as much of it as it can.
func (p *part) collect(r *api.Result) error {
	var stdoutErr, stderrErr, outputsErr error
	r.Stdout, stdoutErr = p.putLog(p.stdout.Load())
	r.Stderr, stderrErr = p.putLog(p.stderr.Load())
	if len(p.task.Command.Outputs) > 0 && r.Saved == nil {
		r.Outputs, outputsErr = p.files.Put(p.wanted, func(w io.Writer) (err error) {
			r.Missing, r.LeftOut, err = p.packOutputs(w)
			return err
		})
	}
	if err := cmp.Or(outputsErr, stdoutErr, stderrErr); err != nil {
		return fmt.Errorf("its outputs could not be returned: %w", err)
	}
	return nil
}

func (p *part) putLog(f *os.File) (api.Blob, error) {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return api.Blob{}, err
	}
	return p.files.Put(p.wanted, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(f, 0, info.Size()))
		return err
	})
}

// packOutputs writes a bundle of the declared outputs. An output that is itself
// left out is also missing.
func (p *part) packOutputs(w io.Writer) (missing, leftOut []string, err error) {
	packer := bundle.NewPacker(w)
	packer.LeftOut = new(bundle.Omissions)
	for _, name := range p.task.Command.Outputs {
		if _, err := p.folder.Lstat(name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
			missing = append(missing, name)
			continue
		}
		err := packer.Add(p.folder, name, path.Clean(name))
		if unfit, ok := errors.AsType[*bundle.UnfitError](err); ok {
			packer.LeftOut.Add(unfit)
			missing = append(missing, name)
		} else if err != nil {
			return nil, nil, err
		}
	}
	return missing, packer.LeftOut.Lines(), packer.Close()
}

// peek returns the next bytes that the process has printed, or none once it is cleared.
func (p *part) peek(stderr bool, offset int64) []byte {
	f := p.stdout.Load()
	if stderr {
		f = p.stderr.Load()
	}
	info, err := f.Stat()
	if err != nil {
		return nil
	}
	data := make([]byte, max(0, min(info.Size()-offset, api.ChunkSize)))
	n, _ := f.ReadAt(data, offset)
	return data[:n]
}

// clear removes the part's files. All that is wanted of them is in the store by now.
func (p *part) clear() {
	_, _ = p.stdout.Load().Close(), p.stderr.Load().Close()
	if p.folder != nil {
		_ = p.folder.Close()
	}
	removeAll(p.dir)
}
