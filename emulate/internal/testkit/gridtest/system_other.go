//go:build !linux

package gridtest

import (
	"fmt"
	"os/exec"
	"strings"
)

func processes() (all []Process, err error) {
	table, err := exec.Command("ps", "-Aww", "-o", "pid=,ppid=,stat=,command=").Output()
	for line := range strings.Lines(string(table)) {
		var p Process
		var state string
		if _, err := fmt.Sscan(line, &p.ID, &p.Parent, &state); err != nil {
			return nil, fmt.Errorf("ps printed %q: %w", line, err)
		}
		if !strings.HasPrefix(state, "Z") {
			p.Command = strings.Join(strings.Fields(line)[3:], " ")
			all = append(all, p)
		}
	}
	return all, err
}
