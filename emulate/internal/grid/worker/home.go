package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// connectedFile is touched while the grid answers.
const connectedFile = "connected"

// A home is one worker's own folder, locked for as long as it lives. Its name has
// the machine in it, since a lock on a shared disk may hold on only one.
type home struct {
	path   string
	lock   *os.File
	marked time.Time
}

func homePrefix() string {
	host, _ := os.Hostname() // with none, the lock alone must do
	return "gridstage-" + url.PathEscape(host) + "+"
}

func makeHome(workDir, tokenID, name string) (*home, error) {
	workDir, err := filepath.Abs(workDir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(workDir, 0o700); err != nil {
		return nil, err
	}
	// It gets its name only once it is locked, or another worker could report it dead.
	made, err := os.MkdirTemp(workDir, ".new-")
	if err != nil {
		return nil, err
	}
	h := &home{path: filepath.Join(workDir, homePrefix()+tokenID+"+"+name)}
	// Some cluster file systems have no locks. Then nobody can report us dead either.
	h.lock, _ = disk.Lock(made)
	return h, os.Rename(made, h.path)
}

func homes(workDir, prefix string) iter.Seq2[string, string] {
	return func(yield func(rest, path string) bool) {
		entries, _ := os.ReadDir(workDir) // what cannot be read has none of ours
		for _, entry := range entries {
			rest, ok := strings.CutPrefix(entry.Name(), prefix)
			if ok && entry.IsDir() && !yield(rest, filepath.Join(workDir, entry.Name())) {
				return
			}
		}
	}
}

// abandonedHomes yields the homes of dead workers that had this token, by their names.
func abandonedHomes(workDir, tokenID string) iter.Seq2[string, *home] {
	return func(yield func(string, *home) bool) {
		for name, path := range homes(workDir, homePrefix()+tokenID+"+") {
			if lock, err := disk.Lock(path); err == nil && !yield(name, &home{path: path, lock: lock}) {
				return
			}
		}
	}
}

func partName(id api.PartID) string { return fmt.Sprintf("job-%d.%d.%d", id.Job, id.Attempt, id.Rank) }

func (h *home) partDir(id api.PartID) string { return filepath.Join(h.path, partName(id)) }

func (h *home) markConnected() {
	if time.Since(h.marked) > time.Second {
		h.marked = time.Now()
		_ = os.WriteFile(filepath.Join(h.path, connectedFile), []byte{'\n'}, 0o600) // Check will tell
	}
}

// Check returns an error unless a worker in this folder has just heard from its grid.
func Check(workDir string) error {
	for _, path := range homes(workDir, homePrefix()) {
		if info, err := os.Stat(filepath.Join(path, connectedFile)); err == nil && time.Since(info.ModTime()) < 5*api.Heartbeat {
			return nil
		}
	}
	return errors.New("no worker in " + workDir + " is connected to its grid")
}

func (h *home) remove() {
	_ = h.lock.Close()
	removeAll(h.path)
}

// removeAll also removes the folders that a job has made read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir) // what is left goes with the home
}
