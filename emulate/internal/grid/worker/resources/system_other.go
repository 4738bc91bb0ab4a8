//go:build !linux

package resources

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// maxRSSUnit is the bytes in one of Rusage.Maxrss, on macOS.
const maxRSSUnit = 1

// Memory returns the bytes that this machine has, or 0 if that is not known.
func Memory() int64 {
	out, _ := exec.Command("/usr/sbin/sysctl", "-n", "hw.memsize").Output()
	return number(strings.TrimSpace(string(out)))
}

func delegatedCgroup() string { return "" }

func startIn(*os.File, *syscall.SysProcAttr) {}

func listProcesses() (all []process) {
	out, _ := exec.Command("/bin/ps", "-A", "-o", "pid=,ppid=,pgid=,rss=").Output() // without it nothing can be seen
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); len(f) == 4 {
			all = append(all, process{pid: int(number(f[0])), parent: int(number(f[1])), leader: int(number(f[2])), resident: number(f[3]) << 10})
		}
	}
	return all
}

func (p process) ownMemory() int64 { return p.resident }
