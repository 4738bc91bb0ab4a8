package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/ledger"
	"github.com/gridstage/gridstage/protocol"
)

// checkPatience is how long a start waits for checkFiles, which then goes on beside the grid.
const checkPatience = 5 * time.Second

const whyResultLost = "its stored result is damaged; submit it again"

// checkFiles reads the files of all jobs, once in a grid's life. The first release
// stored wrong bytes when a cluster changed its leader.
func (g *grid) checkFiles() {
	if g.Bus.URL == "" {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := g.findLostChunks(g.life); err != nil && g.life.Err() == nil {
			g.Log.Warn("the stored files are not checked yet; the next start tries again", zap.Error(err))
		}
	}()
	select {
	case <-done:
	case <-time.After(checkPatience):
	}
}

func (g *grid) findLostChunks(ctx context.Context) error {
	if checked, err := g.ledger.Checked(ctx); checked || err != nil {
		return err
	}
	lost := map[string]bool{}
	err := g.eachJob(ctx, func(j *api.Job) error {
		for _, name := range j.Chunks() {
			if _, read := lost[name]; read {
				continue
			}
			_, err := g.ledger.GetChunk(ctx, name)
			lost[name] = errors.Is(err, ledger.ErrLost)
			if err != nil && !lost[name] {
				return err
			}
		}
		return nil
	})
	maps.DeleteFunc(lost, func(_ string, isLost bool) bool { return !isLost })
	if err == nil && len(lost) > 0 {
		err = g.loseChunks(ctx, lost)
	}
	if err != nil {
		return err
	}
	return g.ledger.MarkChecked(ctx)
}

// loseChunks names the jobs that need chunks which cannot be read. A job that has
// succeeded and lost its result becomes one that has failed, so its batch runs it again.
func (g *grid) loseChunks(ctx context.Context, lost map[string]bool) error {
	g.archiving.Lock()
	defer g.archiving.Unlock()
	if err := g.save(true); err != nil {
		return err
	}
	anyLost := func(chunks []string) bool {
		return slices.ContainsFunc(chunks, func(name string) bool { return lost[name] })
	}
	lostResult := func(p api.Part) bool { return p.Result != nil && anyLost(p.Result.Chunks()) }
	var open, ended []api.ID
	err := g.eachJob(ctx, func(j *api.Job) error {
		switch {
		case !j.Ended() && anyLost(j.Chunks()):
			open = append(open, j.ID)
		case j.Ended() && j.Reason != whyResultLost && slices.ContainsFunc(j.Parts, lostResult):
			ended = append(ended, j.ID)
			if j.Task != 0 {
				ended = append(ended, j.Task)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(open)
	slices.Sort(ended)
	ended = slices.Compact(ended)
	g.noteLoss("the stored inputs of jobs %s are damaged; submitting the same files again mends them", open)
	g.noteLoss("the stored results of jobs %s are damaged; submit them again", ended)
	return cmp.Or(g.failArchived(ctx, ended), g.ledger.SaveLosses(ctx))
}

func (g *grid) noteLoss(format string, ids []api.ID) {
	if len(ids) > 0 {
		g.ledger.NoteLoss(ledger.Loss{Text: fmt.Sprintf(format, ledger.Ranges(ids))})
	}
}

// failArchived takes the success from jobs, which ascend by id. The caller holds g.archiving.
func (g *grid) failArchived(ctx context.Context, ids []api.ID) error {
	var failed []*api.Job
	jobs := finder{grid: g}
	for _, id := range ids {
		j, err := jobs.find(ctx, id)
		if err != nil {
			return err
		}
		if j != nil && j.State == protocol.Succeeded {
			j.State, j.Reason, j.ExitCode = protocol.Failed, whyResultLost, api.ExitOther
			failed = append(failed, j)
		}
	}
	return g.ledger.Archive(ctx, failed, nil)
}
