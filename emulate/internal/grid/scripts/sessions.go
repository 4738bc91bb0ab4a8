package scripts

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gridstage/gridstage/emulate/internal/grid/worker"
)

// sessions are those of a script's processes, each named by its leader. The script's own is the first.
type sessions []int

// withDescendants adds the sessions that the script's descendants have begun, as setsid(1)
// does. It needs Linux, and misses a process that has left both its session and its parent.
func (s sessions) withDescendants() sessions {
	all := slices.Clone(s)
	for family := []int{s[0]}; len(family) > 0; family = family[1:] {
		session, err := unix.Getsid(family[0])
		if err == nil && !slices.Contains(all, session) {
			all = append(all, session)
		}
		family = append(family, childrenOf(family[0])...)
	}
	return all
}

func childrenOf(parent int) (children []int) {
	lists, _ := filepath.Glob("/proc/" + strconv.Itoa(parent) + "/task/*/children") // the pattern is sound
	for _, path := range lists {
		text, _ := os.ReadFile(path) // the thread may have ended
		for word := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(word); err == nil {
				children = append(children, pid)
			}
		}
	}
	return children
}

func (s sessions) signal(number syscall.Signal) {
	for _, leader := range s {
		worker.SignalSession(leader, number)
	}
}
