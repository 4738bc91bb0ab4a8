// Package disk holds what grids and workers ask of a file system beyond reading
// and writing: locks, free space, and files that are replaced whole.
package disk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"
)

// ErrLocked says that another process holds a lock.
var ErrLocked = errors.New("another process is using it")

// Lock takes a folder for this process, until the file that it returns is closed
// or the process ends, however that happens.
func Lock(dir string) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return f, nil
	}
	_ = f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrLocked
	}
	return nil, fmt.Errorf("%s: %w", dir, err)
}

// Free returns the bytes that are free in dir. A file system that will not say is
// taken to have room.
func Free(dir string) int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(min(float64(stat.Bavail)*float64(stat.Bsize), 1<<62))
}

// Low describes the shortage if dir has fewer than least bytes free, and else returns "".
func Low(dir string, least int64) string {
	if Free(dir) >= least {
		return ""
	}
	return fmt.Sprintf("disk space is low: %s has less than %d MB free", dir, least/1e6)
}

// WriteSecret replaces a file, which only its owner may read. After a crash it
// is either as before or whole. One that is right already needs no space.
func WriteSecret(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && info.Mode() == 0o600 {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
			return nil
		}
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(data)
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // not every file system can
	return dir.Close()
}
