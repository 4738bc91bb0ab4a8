package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// ErrExists says that a file is in the way.
var ErrExists = errors.New("it exists, with other content")

// Options say how to unpack.
type Options struct {
	// Replace overwrites files. Without it, only an equal one may be in the way.
	Replace bool
	// Accept, if set, says which names the bundle may hold.
	Accept func(name string) bool
}

// Unpack writes a bundle under root, and returns the names of its files. Each
// file appears whole or not at all.
func Unpack(r io.Reader, root *os.Root, o Options) (files []string, err error) {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return files, err
		}
		name := path.Clean(header.Name)
		switch {
		case !filepath.IsLocal(name):
			err = fmt.Errorf("the name %q leads out of the folder", header.Name)
		case o.Accept != nil && !o.Accept(name):
			err = fmt.Errorf("%q was not asked for", header.Name)
		case header.Typeflag == tar.TypeDir:
			err = root.MkdirAll(name, 0o777)
		case header.Typeflag != tar.TypeReg:
			err = fmt.Errorf("%q is neither a file nor a folder", header.Name)
		default:
			err = write(archive, root, name, fs.FileMode(header.Mode).Perm(), o.Replace)
			if err == nil {
				files = append(files, name)
			}
		}
		if err != nil {
			return files, err
		}
	}
}

func write(r io.Reader, root *os.Root, name string, mode fs.FileMode, replace bool) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if _, err := root.Lstat(name); err == nil && !replace {
		return mustEqual(r, root, name)
	}
	partial := path.Join(path.Dir(name), ".partial-"+rand.Text())
	f, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	if err = cmp.Or(err, f.Close()); err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial)
	}
	return err
}

func mustEqual(r io.Reader, root *os.Root, name string) error {
	inTheWay := fmt.Errorf("%s: %w", filepath.Join(root.Name(), name), ErrExists)
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return inTheWay
	}
	f, err := root.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	ours, theirs := sha256.New(), sha256.New()
	if _, err := io.Copy(ours, r); err != nil {
		return err
	}
	if _, err := io.Copy(theirs, f); err != nil {
		return err
	}
	if !bytes.Equal(ours.Sum(nil), theirs.Sum(nil)) {
		return inTheWay
	}
	return nil
}
