package gridtest

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// processes reads /proc, since a small Linux has no ps.
func processes() (all []Process, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil || len(stat) == 0 {
			continue // it has ended
		}
		p, state := Process{ID: id}, ""
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		if _, err := fmt.Sscan(string(afterName), &state, &p.Parent); err != nil {
			return nil, fmt.Errorf("the state of process %d: %w", id, err)
		}
		if state != "Z" {
			arguments, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline") // it may have ended
			p.Command = strings.ReplaceAll(string(arguments), "\x00", " ")
			all = append(all, p)
		}
	}
	return all, err
}
