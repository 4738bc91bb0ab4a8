package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
	"github.com/gridstage/gridstage/protocol"
)

// This file is the worker's side of the contract in docs/malleable-programs.md.

// exitSaved is the status of a process that has saved its state. It is EX_TEMPFAIL
// of sysexits.h.
const exitSaved = 75

func (p *part) suspendFile() string { return filepath.Join(p.dir, "suspend") }
func (p *part) saveDir() string     { return filepath.Join(p.dir, "save") }
func (p *part) savedDir() string    { return filepath.Join(p.dir, "saved") }

func (p *part) malleableEnv() []string {
	if !p.task.Malleable {
		return nil
	}
	return []string{
		"GRIDSTAGE_SUSPEND=" + p.suspendFile(),
		"GRIDSTAGE_SAVE=" + p.saveDir(),
		"GRIDSTAGE_SAVED=" + p.savedDir(),
		"GRIDSTAGE_SAVED_SIZE=" + strconv.Itoa(len(p.task.Saved)),
	}
}

// spent returns how much of the walltime the job's saved state has taken.
func (p *part) spent() (spent protocol.Duration) {
	for i := range p.task.Saved {
		spent = max(spent, p.task.Saved[i].Spent)
	}
	return spent
}

// executeMalleable is execute for a process that goes on from a saved state, and
// may leave one in r.
func (p *part) executeMalleable(r *api.Result) api.Verdict {
	save, err := makeRoot(p.saveDir())
	if err != nil {
		return failure("it could not be started: %v", err)
	}
	defer func() { _ = save.Close() }()
	if err := p.restore(); err != nil {
		return failure("its saved state could not be staged: %v", err)
	}
	defer context.AfterFunc(p.suspending, p.askToSuspend)()

	began := time.Now()
	verdict := p.execute(r)
	if verdict.ExitCode != exitSaved {
		return verdict
	}
	r.Spent = p.spent() + protocol.Seconds(time.Since(began).Seconds())
	state, err := p.files.Put(p.wanted, func(w io.Writer) error {
		packer := bundle.NewPacker(w)
		if err := packer.Add(save, ".", "."); err != nil {
			return err
		}
		return packer.Close()
	})
	if err != nil {
		return failure("its state could not be stored: %v", err)
	}
	r.Saved = &state
	return api.Verdict{State: protocol.Succeeded}
}

func makeRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func (p *part) askToSuspend() {
	// O_EXCL follows no link that the process may have put there.
	f, err := os.OpenFile(p.suspendFile(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		p.worker.Log.Warn("a process could not be asked to suspend", zap.Stringer("job", p.id.Job), zap.Error(err))
		return
	}
	_ = f.Close() // nothing was written
}

// restore stages what each rank has saved. What it had printed goes to the start
// of one new rank's logs, since the grid keeps only those of the last attempt.
func (p *part) restore() error {
	for rank := range p.task.Saved {
		saved := &p.task.Saved[rank]
		err := p.unpackSaved(rank, *saved.Saved)
		if err == nil && rank%len(p.task.Peers) == p.id.Rank {
			if _, err = io.Copy(p.stdout.Load(), p.files.Open(p.stopping, saved.Stdout, 0)); err == nil {
				_, err = io.Copy(p.stderr.Load(), p.files.Open(p.stopping, saved.Stderr, 0))
			}
		}
		if err != nil {
			return fmt.Errorf("rank %d: %w", rank, err)
		}
	}
	return nil
}

func (p *part) unpackSaved(rank int, state api.Blob) error {
	root, err := makeRoot(filepath.Join(p.savedDir(), strconv.Itoa(rank)))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	_, err = bundle.Unpack(p.files.Open(p.stopping, state, 0), root, bundle.Options{})
	return err
}
