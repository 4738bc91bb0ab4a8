package client

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// Segments copies the traces of a running grid to local files, oldest first. The
// last has all up to now, and no footer. Cleanup removes them.
func (c *Client) Segments(ctx context.Context) (paths []string, cleanup func(), err error) {
	segments, err := api.Segments.Call(ctx, c.Conn, &api.None{})
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp("", "gridstage-traces-")
	if err != nil {
		return nil, nil, err
	}
	cleanup = func() { _ = os.RemoveAll(dir) }
	for _, segment := range *segments {
		path := filepath.Join(dir, fmt.Sprintf(api.SegmentName, segment.Epoch))
		if err := c.copySegment(ctx, segment, path); err != nil {
			cleanup()
			return nil, nil, err
		}
		paths = append(paths, path)
	}
	return paths, cleanup, nil
}

// copySegment stops at the size that was listed, which is the end of a block.
func (c *Client) copySegment(ctx context.Context, whole api.Segment, path string) (err error) {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, f.Close()) }()
	for at := (api.Segment{Epoch: whole.Epoch}); at.Offset < whole.Offset; {
		data, err := api.ReadSegment.Call(ctx, c.Conn, &at)
		if err != nil || len(*data) == 0 {
			return err
		}
		n, err := f.Write((*data)[:min(int64(len(*data)), whole.Offset-at.Offset)])
		if err != nil {
			return err
		}
		at.Offset += int64(n)
	}
	return nil
}
