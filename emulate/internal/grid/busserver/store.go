package busserver

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

const (
	maxStore, maxMemory = 1 << 60, 1 << 20
	// syncInterval is how often JetStream compacts its files, and so frees what was deleted between other data.
	syncInterval = 2 * time.Minute

	// The reserve is a file that gives way when the disk is full, since even
	// deleting from the store takes a write. It comes back once there is room for two.
	reserveFile = "reserve"
	reserveSize = 4 << 20
	// leastFree is what the store is not opened again without.
	leastFree  = 1 << 20
	watchEvery = 500 * time.Millisecond
)

// A store keeps JetStream working through a full disk. JetStream holds on to its
// first write error even when there is space again, so it has to be opened anew.
type store struct {
	Config
	// failure is the last write error since the store was opened.
	failure  atomic.Pointer[error]
	stop     context.CancelFunc
	watching sync.WaitGroup
}

func newStore(c Config) *store {
	s := &store{Config: c, stop: func() {}}
	if c.Store {
		s.tendReserve()
	}
	return s
}

func (s *store) fail(err error) { s.failure.Store(&err) }

func (s *store) watch(nats *server.Server) {
	if !s.Store {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.watching.Go(func() {
		for api.Sleep(ctx, watchEvery) == nil {
			s.tendReserve()
			if failure := s.failure.Load(); failure != nil && disk.Free(s.Dir) >= leastFree {
				s.reopen(nats)
			}
		}
	})
}

func (s *store) stopWatching() {
	s.stop()
	s.watching.Wait()
}

func (s *store) tendReserve() {
	path := filepath.Join(s.Dir, reserveFile)
	info, err := os.Stat(path)
	switch free, held := disk.Free(s.Dir), err == nil && info.Size() == reserveSize; {
	case free < leastFree:
		_ = os.Remove(path) // it may be gone already
	case !held && free >= 2*reserveSize:
		// A file system could compress zeros away.
		filler := make([]byte, reserveSize)
		_, _ = rand.Read(filler) // it never fails
		if os.WriteFile(path, filler, 0o600) != nil {
			_ = os.Remove(path)
		}
	}
}

func (s *store) reopen(nats *server.Server) {
	err := nats.ShutdownJetStream()
	// Closing may have failed to write too, which is of no account now.
	failure := s.failure.Load()
	if err == nil {
		err = nats.EnableJetStream(&server.JetStreamConfig{
			StoreDir: s.Dir, MaxStore: maxStore, MaxMemory: maxMemory, SyncAlways: true, SyncInterval: syncInterval, Strict: true,
		})
	}
	if err != nil {
		s.fail(err)
	} else if s.failure.CompareAndSwap(failure, nil) {
		s.Log.Warn("the store is open again", zap.NamedError("after", *failure))
	}
}

// StoreFailure returns the error that keeps the store from writing, or nil. It
// passes soon after the disk has space again.
func (s *Server) StoreFailure() error {
	if failure := s.store.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// ReopenStore takes a write error of the store that only a client was told of.
func (s *Server) ReopenStore(cause error) {
	if s.config.Store {
		s.store.failure.CompareAndSwap(nil, &cause)
	}
}
