// Package bundle packs files and folders into one stream, and unpacks it. A
// bundle is a tar archive of plain files and folders. It never holds a link, so
// nothing in it can point out of the folder that it is unpacked in.
package bundle

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

// Packer writes a bundle. Equal files give equal bytes, whatever their times and owners.
type Packer struct {
	// LeftOut, if set, is given each entry of a folder that a bundle cannot hold,
	// and packing goes on. Without it, such an entry is an error.
	LeftOut *Omissions

	tar *tar.Writer
}

// NewPacker returns a packer that writes to w.
func NewPacker(w io.Writer) *Packer { return &Packer{tar: tar.NewWriter(w)} }

// Source is where files are packed from. An *os.Root keeps links from leading out of it.
type Source interface {
	Stat(name string) (fs.FileInfo, error)
	Open(name string) (*os.File, error)
	Readlink(name string) (string, error)
}

// Anywhere is the Source of the user's own files, whose links may lead anywhere.
type Anywhere struct{}

// Stat implements Source.
func (Anywhere) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Open implements Source.
func (Anywhere) Open(name string) (*os.File, error) { return os.Open(name) }

// Readlink implements Source.
func (Anywhere) Readlink(name string) (string, error) { return os.Readlink(name) }

// Add packs a file or a folder under another name. It follows links as far as
// the source does, and packs what they lead to. If name itself is nothing that a
// bundle can hold, Add writes nothing and returns an *UnfitError.
func (p *Packer) Add(from Source, name, as string) error { return p.add(from, name, as, nil) }

// add is Add for an entry that lies within the folders above.
func (p *Packer) add(from Source, name, as string, above []fs.FileInfo) error {
	info, err := from.Stat(name)
	switch {
	case err != nil:
		return explainLink(from, name, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return &UnfitError{name, "neither a file nor a folder"}
	case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		return &UnfitError{name, "a link to a folder that holds it"}
	}
	f, err := from.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if !info.IsDir() {
		return p.addFile(f, info, name, as)
	}

	entries, err := f.Readdirnames(0)
	if err != nil {
		return err
	}
	slices.Sort(entries)
	if err := p.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: as + "/", Mode: 0o777}); err != nil {
		return err
	}
	for _, entry := range entries {
		err := p.add(from, name+"/"+entry, path.Join(as, entry), append(above, info))
		if unfit, ok := errors.AsType[*UnfitError](err); ok && p.LeftOut != nil {
			p.LeftOut.Add(unfit)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *Packer) addFile(f *os.File, info fs.FileInfo, name, as string) error {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: as, Size: info.Size(), Mode: int64(info.Mode().Perm())}
	if err := p.tar.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(p.tar, f, info.Size())
	if errors.Is(err, io.EOF) {
		return &fs.PathError{Op: "pack", Path: name, Err: errors.New("it shrank while it was read")}
	}
	return err
}

// Close ends the bundle.
func (p *Packer) Close() error { return p.tar.Close() }

// explainLink turns the error of a Stat into an *UnfitError, if a link that
// cannot be followed is the cause.
func explainLink(from Source, name string, statErr error) error {
	cause, ok := statErr.(*fs.PathError) //nolint:errorlint // a wrapped error is a source's own refusal
	if !ok {
		return statErr
	}
	// An *os.Root refuses to leave its folder with an error that is not the system's.
	errno, fromSystem := errors.AsType[syscall.Errno](cause.Err)
	target, err := from.Readlink(name)
	switch {
	case err != nil && !fromSystem:
		return &UnfitError{name, "behind a link that is absolute or leads outside"}
	case err != nil:
		return statErr
	case !fromSystem && path.IsAbs(target):
		return &UnfitError{name, fmt.Sprintf("an absolute link to %q", target)}
	case !fromSystem:
		return &UnfitError{name, fmt.Sprintf("a link to %q, which leads outside", target)}
	case errno == syscall.ENOENT, errno == syscall.ENOTDIR, errno == syscall.ELOOP:
		return &UnfitError{name, fmt.Sprintf("a dangling link to %q", target)}
	}
	return statErr
}
