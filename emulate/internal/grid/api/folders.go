package api

import (
	"fmt"
	"path"
	"path/filepath"
)

// Where files lie, in a job's folder and in the one that its outputs are fetched to.

// NameInJob keeps the path of an input that stays within the folder, so that the command
// can use it as the user wrote it. Any other goes by its last element.
func NameInJob(input string) string {
	if filepath.IsLocal(input) {
		return filepath.Clean(input)
	}
	name := filepath.Base(filepath.Clean(input))
	if filepath.IsLocal(name) {
		return name
	}
	return "."
}

// JobFolder returns the folder that keeps a job's outputs apart from those of others.
func JobFolder(id ID) string { return "job-" + id.String() }

// RankFolder returns the folder of a process's outputs, among those of its job.
func RankFolder(rank int) string {
	if rank == 0 {
		return "."
	}
	return fmt.Sprintf("rank-%d", rank)
}

// Collide reports whether two jobs have a file or folder in the same place, or one within
// the other's.
func Collide(paths map[ID][]string) bool {
	owners := map[string]ID{}
	for id, names := range paths {
		for _, name := range names {
			owners[path.Clean(name)] = id
		}
	}
	for id, names := range paths {
		for _, name := range names {
			for name, inner := path.Clean(name), ""; name != inner; name, inner = path.Dir(name), name {
				if owner, taken := owners[name]; taken && owner != id {
					return true
				}
			}
		}
	}
	return false
}
