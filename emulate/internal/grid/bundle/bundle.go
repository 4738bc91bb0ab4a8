// Package bundle packs files and folders into one stream, and unpacks it. A
// bundle is a tar archive of plain files and folders. It never holds a link, so
// nothing in it can point out of the folder that it is unpacked in.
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
	"slices"
)

// Packer writes a bundle. Equal files give equal bytes, whatever their times and owners.
type Packer struct{ tar *tar.Writer }

// NewPacker returns a packer that writes to w.
func NewPacker(w io.Writer) *Packer { return &Packer{tar.NewWriter(w)} }

// Source is where files are packed from. An *os.Root keeps links from leading out of it.
type Source interface {
	Stat(name string) (fs.FileInfo, error)
	Open(name string) (*os.File, error)
}

// Anywhere is the Source of the user's own files, whose links may lead anywhere.
type Anywhere struct{}

// Stat implements Source.
func (Anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Open implements Source.
func (Anywhere) Open(name string) (*os.File, error) { return os.Open(name) }

// Add packs a file or a folder under another name. It follows links as far as
// the source does, and packs what they lead to.
func (p *Packer) Add(from Source, name, as string) error { return p.add(from, name, as, nil) }

func (p *Packer) add(from Source, name, as string, above []fs.FileInfo) error {
	info, err := from.Stat(name)
	switch {
	case err != nil:
		return err
	case !info.IsDir() && !info.Mode().IsRegular():
		return &fs.PathError{Op: "pack", Path: name, Err: errors.New("it is neither a file nor a folder")}
	case slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return &fs.PathError{Op: "pack", Path: name, Err: errors.New("it links to a folder that holds it")}
	}
	f, err := from.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if !info.IsDir() {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: as, Size: info.Size(), Mode: int64(info.Mode().Perm())}
		if err := p.tar.WriteHeader(header); err != nil {
			return err
		}
		if _, err = io.CopyN(p.tar, f, info.Size()); errors.Is(err, io.EOF) {
			err = &fs.PathError{Op: "pack", Path: name, Err: errors.New("it shrank while it was read")}
		}
		return err
	}
	entries, err := f.Readdirnames(0)
	if err != nil {
		return err
	}
	slices.Sort(entries)
	err = p.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: as + "/", Mode: 0o777})
	for i := 0; i < len(entries) && err == nil; i++ {
		err = p.add(from, name+"/"+entries[i], path.Join(as, entries[i]), append(above, info))
	}
	return err
}

// Close ends the bundle.
func (p *Packer) Close() error { return p.tar.Close() }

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
	for archive := tar.NewReader(r); ; {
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
			if err = write(archive, root, name, fs.FileMode(header.Mode).Perm(), o.Replace); err == nil {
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
