// Package resources finds what this machine has, measures what a job's processes use,
// and holds them to their memory. It knows nothing of the grid.
package resources

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// GPUs returns the names by which CUDA knows the GPUs that this process may use.
func GPUs() (names []string) {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		for name := range strings.SplitSeq(visible, ",") {
			name = strings.TrimSpace(name)
			if name == "" || name == "NoDevFiles" || strings.HasPrefix(name, "-") {
				break // each is a way to say that no more follow
			}
			names = append(names, name)
		}
		return names
	}
	devices, _ := filepath.Glob("/dev/nvidia[0-9]*") // the pattern is sound
	for _, device := range devices {
		// A cgroup leaves the files of other people's GPUs in sight, and refuses to open them.
		if f, err := os.Open(device); err == nil {
			_ = f.Close()
			names = append(names, strconv.Itoa(len(names)))
		}
	}
	return names
}

// readFields returns the numbers in a file of lines such as "oom_kill 1" and
// "MemTotal: 8 kB". A file that cannot be read has none.
func readFields(path string) map[string]int64 {
	text, _ := os.ReadFile(path)
	fields := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) >= 2 {
			fields[strings.TrimSuffix(words[0], ":")] = number(words[1])
		}
	}
	return fields
}

// readNumber returns 0 for a file that is missing or says "max".
func readNumber(path string) int64 {
	text, _ := os.ReadFile(path)
	return number(strings.TrimSpace(string(text)))
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
