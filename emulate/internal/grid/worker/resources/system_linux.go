package resources

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	// maxRSSUnit is the bytes in one of Rusage.Maxrss.
	maxRSSUnit = 1024
	// ticksPerSecond is the unit of the times in /proc, on every Linux that Go runs on.
	ticksPerSecond = 100
)

// Memory returns the bytes that this machine has, or that this process's cgroup allows.
func Memory() int64 { return memoryUnder("/") }

func memoryUnder(root string) int64 {
	least := readFields(filepath.Join(root, "proc/meminfo"))["MemTotal"] << 10
	for controller, file := range map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"} {
		mount, path := ownCgroup(root, controller)
		for ; mount != ""; path = filepath.Dir(path) {
			limit := readNumber(filepath.Join(mount, path, file))
			if limit > 0 {
				least = min(least, limit)
			}
			if path == "/" {
				break
			}
		}
	}
	return least
}

// ownCgroup returns where a hierarchy is mounted, and this process's path in it.
// The controller "" stands for version 2. Without that hierarchy, mount is empty.
func ownCgroup(root, controller string) (mount, path string) {
	memberships, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup"))
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
			path = fields[2]
		}
	}
	mounts, _ := os.ReadFile(filepath.Join(root, "proc/self/mountinfo"))
	for line := range strings.Lines(string(mounts)) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 3 {
			continue
		}
		if controller == "" && kind[0] == "cgroup2" || kind[0] == "cgroup" && slices.Contains(strings.Split(kind[2], ","), controller) {
			// A container may have only its own part of the hierarchy mounted.
			return filepath.Join(root, place[4]), filepath.Join("/", strings.TrimPrefix(path, place[3]))
		}
	}
	return "", ""
}

// delegatedCgroup returns the folder of this process's cgroup if systemd has marked
// that as delegated, and else "".
func delegatedCgroup() string {
	mount, path := ownCgroup("/", "")
	dir, mark := filepath.Join(mount, path), make([]byte, 1)
	if _, err := syscall.Getxattr(dir, "user.delegate", mark); mount == "" || err != nil || mark[0] != '1' {
		return ""
	}
	return dir
}

func startIn(cgroup *os.File, attr *syscall.SysProcAttr) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(cgroup.Fd())
}

func listProcesses() (all []process) {
	entries, _ := os.ReadDir("/proc") // without it nothing can be seen
	for _, entry := range entries {
		pid := int(number(entry.Name()))
		if pid == 0 {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // it may have ended
		// The fields follow the program's name, which may hold anything.
		f := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(f) < 22 {
			continue
		}
		ticks := number(f[11]) + number(f[12]) + number(f[13]) + number(f[14])
		all = append(all, process{
			pid: pid, parent: int(number(f[1])), leader: int(number(f[3])),
			cpuSeconds: float64(ticks) / ticksPerSecond, resident: number(f[21]) * int64(os.Getpagesize()),
		})
	}
	return all
}

// ownMemory is a process's resident memory without the files that it has mapped, and
// with only its share of the pages that others have too.
func (p process) ownMemory() int64 {
	dir := "/proc/" + strconv.Itoa(p.pid)
	if shares := readFields(dir + "/smaps_rollup"); len(shares) > 0 {
		return (shares["Pss"] - shares["Pss_File"]) << 10
	}
	status := readFields(dir + "/status") // which anybody may read
	return (status["RssAnon"] + status["RssShmem"]) << 10
}
