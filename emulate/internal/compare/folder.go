package compare

import (
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/compare/formats"
)

// open hands the content of the result to use. Only the result itself may be a
// link that is followed, or a pipe that is read.
func (r *result) open(use func(content) error) error {
	info, err := os.Stat(r.path)
	if err != nil {
		return badinput.Wrap(err)
	}
	whole := file{shown: r.path, path: filepath.Base(r.path)}
	switch {
	case info.Mode().IsRegular():
		disk, err := os.Open(r.path)
		if err != nil {
			return badinput.Wrap(err)
		}
		return r.openFile(disk, whole, use)
	case !info.IsDir():
		return r.openPipe(whole, use)
	}
	root, err := os.OpenRoot(r.path)
	if err != nil {
		return badinput.Wrap(err)
	}
	defer func() { _ = root.Close() }()
	return blame(r.path, use(content{format: "a folder", members: r.walk(root)}))
}

// openFile reads a file on disk, which has limits of its own, and closes it.
func (r *result) openFile(disk *os.File, f file, use func(content) error) error {
	defer func() { _ = disk.Close() }()
	info, err := disk.Stat()
	if err != nil {
		return blame(f.shown, err)
	}
	f.result, f.budget = r, newBudget(info.Size(), r.rules.maxInflated)
	if info.Mode().IsRegular() {
		f.disk = disk
	}
	return f.unwrap(disk, use)
}

func (r *result) walk(root *os.Root) iter.Seq2[member, error] {
	return func(yield func(member, error) bool) {
		err := r.walkFolder(root, ".", yield)
		if err != nil && err != fs.SkipAll { //nolint:errorlint // it is never wrapped
			yield(member{}, err)
		}
	}
}

// walkFolder is not fs.WalkDir, which refuses names that are not UTF-8.
func (r *result) walkFolder(root *os.Root, folder string, yield func(member, error) bool) error {
	dir, err := root.Open(folder)
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	_ = dir.Close()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		name = path.Join(folder, name)
		if r.rules.excludes(name) {
			continue
		}
		info, err := root.Lstat(name)
		if err == nil && info.IsDir() {
			err = r.walkFolder(root, name, yield)
		} else if err == nil && !yield(r.member(root, name, info.Mode()), nil) {
			err = fs.SkipAll
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *result) member(root *os.Root, name string, mode fs.FileMode) member {
	return member{name: name, open: func(use func(content) error) error {
		shown := filepath.Join(r.path, name)
		switch {
		case mode.IsRegular():
			disk, err := root.Open(name)
			if err != nil {
				return blame(shown, err)
			}
			return r.openFile(disk, file{shown: shown, path: name, inside: name}, use)
		case mode&fs.ModeSymlink != 0:
			target, err := root.Readlink(name)
			if err != nil {
				return blame(shown, err)
			}
			return use(symlink(target))
		}
		return use(special())
	}}
}

func symlink(target string) content {
	return content{format: "a symbolic link", pieces: formats.Symlink(target)}
}

// special is the content of a pipe, a socket or a device, which is never read.
func special() content {
	return content{format: "a special file", pieces: func(func(formats.Piece, error) bool) {}}
}
