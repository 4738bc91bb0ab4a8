package compare

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"iter"
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/compare/formats"
)

// A result is a file or a folder to be read under some rules.
type result struct {
	ctx   context.Context
	rules *ruleSet
	path  string
	// pipe is set once a result that is a pipe has been opened.
	pipe *pipeCopy
}

// content is what a file turns out to hold: members, or else pieces. Either can
// be read once.
type content struct {
	format  string
	members iter.Seq2[member, error]
	pieces  formats.Pieces
}

// A member is a file in a folder or an archive. Folders themselves are none.
type member struct {
	// name is clean, and relative to the folder or the archive.
	name string
	// open is valid until the next member is read.
	open func(use func(content) error) error
	// sameAs is set, in place of open, for a hard link to an earlier member.
	sameAs string
	// budget is nil outside archives.
	budget *budget
}

// A node is the hash of some content, and of each of its members.
type node struct {
	format   string
	sum      [sha256.Size]byte
	children map[string]*node // nil for content with pieces
	// ordinal is the node's place among its parent's members, by which Diff finds the file again.
	ordinal int
	// size counts all the nodes below.
	size int
}

func (r *result) read() (root *node, err error) {
	err = r.open(func(c content) (err error) {
		root, err = summarize(c)
		return err
	})
	return root, cmp.Or(context.Cause(r.ctx), err)
}

func summarize(c content) (*node, error) {
	n, h := &node{format: c.format}, hasher{Hash: sha256.New()}
	if c.members == nil {
		h.add(c.format, nil)
		for p, err := range c.pieces {
			if err != nil {
				return nil, err
			}
			h.add(p.Part, p.Data)
		}
	} else {
		if err := n.gather(c.members); err != nil {
			return nil, err
		}
		h.add("members", nil)
		for _, name := range slices.Sorted(maps.Keys(n.children)) {
			h.add(name, n.children[name].sum[:])
		}
	}
	h.Sum(n.sum[:0])
	return n, nil
}

// gather reads members. Of two with one name the later wins, as in unpacking.
func (n *node) gather(members iter.Seq2[member, error]) error {
	n.children = map[string]*node{}
	ordinal := 0
	for m, err := range members {
		if err != nil {
			return err
		}
		child, err := n.readMember(m, ordinal)
		if err != nil {
			return err
		}
		n.children[m.name] = child
		n.size += 1 + child.size
		ordinal++
	}
	return nil
}

// readMember returns the node of a member, or of the earlier one that it links to.
func (n *node) readMember(m member, ordinal int) (child *node, err error) {
	if m.open == nil {
		target := n.children[m.sameAs]
		if target == nil {
			return nil, errors.New(m.name + " is a hard link to " + m.sameAs + ", which is missing or left out")
		}
		return target, m.budget.addMembers(target.size)
	}
	err = m.open(func(c content) (err error) {
		child, err = summarize(c)
		if err == nil {
			child.ordinal = ordinal
		}
		return err
	})
	return child, err
}

// A hasher writes lengths, so that no two sequences give the same bytes.
type hasher struct {
	hash.Hash
	head []byte
}

func (h *hasher) add(name string, data []byte) {
	h.head = append(binary.AppendUvarint(h.head[:0], uint64(len(name))), name...)
	h.head = binary.AppendUvarint(h.head, uint64(len(data)))
	h.Write(h.head)
	h.Write(data)
}
