// Package compare tells whether two results are the same, apart from their
// context: the times, hosts, paths and packing that differ between any two runs.
// It knows nothing of jobs or grids.
//
// A result is read as a tree. Folders and archives are its branches, and each
// file is a stream of pieces, from which its format has dropped the context.
// Digest hashes that tree. Diff builds the same trees and follows the hashes that
// differ, so the two cannot disagree.
package compare

import (
	"context"
	"encoding/hex"

	"github.com/gridstage/gridstage/protocol"
)

// version opens every digest. Raising it parts every stored result from every new
// one, so a mended format keeps the digests of the files that it read rightly.
const version = "v1:"

// Rules say what else is context.
type Rules = protocol.CompareRules

// Filter is a rule that runs a command.
type Filter = protocol.CompareFilter

// Digest returns the digest of a file or a folder. Under the same rules, two
// results have the same digest exactly if Diff finds no difference.
func Digest(ctx context.Context, path string, rules Rules) (string, error) {
	compiled, err := compile(rules)
	if err != nil {
		return "", err
	}
	r := result{ctx: ctx, rules: compiled, path: path}
	tree, err := r.read()
	if err != nil {
		return "", err
	}
	return version + hex.EncodeToString(tree.sum[:]), nil
}
