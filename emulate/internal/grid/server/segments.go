package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/version"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/kernel/trace"
)

func (g *grid) segmentsDir() string { return filepath.Join(g.Dir, "traces") }

func (g *grid) segmentPath(epoch uint64) string {
	return filepath.Join(g.segmentsDir(), fmt.Sprintf(api.SegmentName, epoch))
}

// segments lists the epochs that have a trace, oldest first.
func (g *grid) segments() (epochs []uint64) {
	entries, _ := os.ReadDir(g.segmentsDir()) // a new grid has none
	for _, entry := range entries {
		var epoch uint64
		if _, err := fmt.Sscanf(entry.Name(), "epoch-%d.gst", &epoch); err == nil && entry.Name() == fmt.Sprintf(api.SegmentName, epoch) {
			epochs = append(epochs, epoch)
		}
	}
	slices.Sort(epochs)
	return epochs
}

func (g *grid) tracePaths() (paths []string) {
	for _, epoch := range g.segments() {
		paths = append(paths, g.segmentPath(epoch))
	}
	return paths
}

// createSegment begins the trace of this epoch, and lets the oldest expire.
func (g *grid) createSegment(epoch uint64) (*trace.Writer, error) {
	old := g.segments()
	for _, epoch := range old[:max(0, len(old)+1-g.KeepSegments)] {
		_ = os.Remove(g.segmentPath(epoch)) // prune may have been quicker
	}
	text, err := g.Scenario.Text()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(g.segmentsDir(), 0o700); err != nil {
		return nil, err
	}
	header := trace.Header{Release: version.String(), Name: g.Scenario.Name, Scenario: text, Live: true}
	path := g.segmentPath(epoch)
	w, err := trace.Create(path, header)
	if err != nil {
		_ = os.Remove(path) // no reader could open it
	}
	return w, err
}

func (g *grid) listSegments(ctx context.Context, _ api.Grant, _ *api.None) (*[]api.Segment, error) {
	// If an actor holds the clock up, what has been written must do.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	g.mu.Lock()
	g.flushDue = true
	g.wakeEpoch()
	g.await(ctx, &g.flushed)
	g.mu.Unlock()
	var segments []api.Segment
	for _, epoch := range g.segments() {
		if info, err := os.Stat(g.segmentPath(epoch)); err == nil {
			segments = append(segments, api.Segment{Epoch: epoch, Offset: info.Size()})
		}
	}
	return &segments, nil
}

func (g *grid) readSegment(_ context.Context, _ api.Grant, s *api.Segment) (*[]byte, error) {
	f, err := os.Open(g.segmentPath(s.Epoch))
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data := make([]byte, api.ChunkSize)
	n, err := f.ReadAt(data, s.Offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return new(data[:n]), err
}
