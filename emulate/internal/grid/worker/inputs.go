package worker

import (
	"context"
	"io"

	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/bundle"
)

// stage unpacks an input in the job's folder, where it replaces the files of earlier ones.
func (p *part) stage(input api.Blob) error {
	var fetched int
	fetch := func(ctx context.Context, name string) ([]byte, error) {
		data, err := p.files.Chunk(ctx, name)
		fetched += len(data)
		return data, err
	}
	err := p.worker.cache.Read(p.stopping, input, fetch, func(r io.Reader) error {
		_, err := bundle.Unpack(r, p.folder, bundle.Options{Replace: true})
		return err
	})
	if key := input.Key(); key != "" {
		p.worker.Log.Info("staged an input", zap.Stringer("job", p.id.Job), zap.String("key", key), zap.Int64("size", input.Size), zap.Int("fetched", fetched))
	}
	return err
}
