package compare

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"
)

func isTar(name string, head []byte) bool {
	const block, magicAt = 512, 257
	if len(head) < block {
		return false
	}
	// The oldest format, and an empty archive, have no magic.
	if !bytes.HasPrefix(head[magicAt:], []byte("ustar")) && path.Ext(name) != ".tar" && path.Ext(name) != ".tgz" {
		return false
	}
	_, err := tar.NewReader(bytes.NewReader(head[:block])).Next()
	return !errors.Is(err, tar.ErrHeader)
}

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

// cleanName drops the ./ or / with which some archivers begin each name. Nothing
// is ever unpacked under it.
func cleanName(name string) string { return strings.TrimPrefix(path.Clean(name), "/") }

// admit counts a member of f against the budget, and returns the member as a file.
// It reports false for a folder, and for a member that the rules leave out.
func (f file) admit(name string, folder bool) (inner file, ok bool, err error) {
	if len(name) > maxName {
		return f, false, fmt.Errorf("it holds a name of more than %d bytes", maxName)
	}
	inner = f.inner()
	inner.shown, inner.filtered = f.shown+"/"+name, false
	inner.path = path.Join(f.inside, name)
	inner.inside = inner.path
	err = f.budget.addMembers(1)
	return inner, err == nil && !folder && !f.rules.excludes(inner.path), err
}

func (f file) tarMembers(r io.Reader) iter.Seq2[member, error] {
	return func(yield func(member, error) bool) {
		archive := tar.NewReader(r)
		for {
			h, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			var inner file
			var ok bool
			if err == nil {
				inner, ok, err = f.admit(cleanName(h.Name), h.Typeflag == tar.TypeDir || h.Typeflag == tar.TypeXGlobalHeader)
			}
			if err != nil {
				yield(member{}, err)
				return
			}
			if ok && !yield(inner.tarMember(h, archive), nil) {
				return
			}
		}
	}
}

func (f file) tarMember(h *tar.Header, r io.Reader) member {
	m := member{name: cleanName(h.Name), budget: f.budget}
	if h.Typeflag == tar.TypeLink {
		m.sameAs = cleanName(h.Linkname)
		return m
	}
	m.open = func(use func(content) error) error {
		switch h.Typeflag {
		case tar.TypeSymlink:
			return use(symlink(h.Linkname))
		case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
			return use(special())
		}
		if isSparse(h) {
			if err := f.budget.addBytes(uint64(h.Size)); err != nil {
				return err
			}
		}
		return f.unwrap(r, use)
	}
	return m
}

// isSparse tells the members that are larger than the bytes that hold them.
func isSparse(h *tar.Header) bool {
	for key := range h.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return h.Typeflag == tar.TypeGNUSparse
}

func (f file) zipMembers(s *io.SectionReader) iter.Seq2[member, error] {
	return func(yield func(member, error) bool) {
		archive, err := zip.NewReader(s, s.Size())
		if err != nil {
			yield(member{}, err)
			return
		}
		for _, h := range archive.File {
			inner, ok, err := f.admit(cleanName(h.Name), h.Mode().IsDir() && h.UncompressedSize64 == 0)
			if err != nil {
				yield(member{}, err)
				return
			}
			open := func(use func(content) error) error { return blame(inner.shown, inner.unzip(h, use)) }
			if ok && !yield(member{name: cleanName(h.Name), open: open}, nil) {
				return
			}
		}
	}
}

func (f file) unzip(h *zip.File, use func(content) error) error {
	if err := f.budget.fits(h.UncompressedSize64); err != nil {
		return err
	}
	const encrypted = 1
	if h.Flags&encrypted != 0 {
		return errors.New("it is encrypted")
	}
	r, err := h.Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if h.Mode()&fs.ModeSymlink == 0 || h.UncompressedSize64 > maxName {
		return f.unwrapAll(r, use)
	}
	target, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	return use(symlink(string(target)))
}
