package worker

import (
	"context"
	"io"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
)

// stage unpacks the task's i-th input in the job's folder, where it replaces the files of earlier ones.
func (p *part) stage(i int) error {
	input, name := p.task.Inputs[i], "."
	if i < len(p.task.Folders) {
		name = p.task.Folders[i]
	}
	if err := p.folder.MkdirAll(name, 0o777); err != nil {
		return err
	}
	folder, err := p.folder.OpenRoot(name)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	var fetched int
	fetch := func(ctx context.Context, name string) ([]byte, error) {
		data, err := p.files.Chunk(ctx, name)
		fetched += len(data)
		return data, err
	}
	err = p.worker.cache.Read(p.stopping, input, fetch, func(r io.Reader) error {
		_, err := bundle.Unpack(r, folder, bundle.Options{Replace: true})
		return err
	})
	if key := input.Key(); key != "" {
		p.worker.Log.Info("staged an input", zap.Stringer("job", p.id.Job), zap.String("key", key), zap.Int64("size", input.Size), zap.Int("fetched", fetched))
	}
	return err
}
