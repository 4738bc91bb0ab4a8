package step

import (
	"errors"
	"os"
	"slices"
	"syscall"
)

// Claims keeps the steps of a job from using the same CPUs. Each CPU is a byte of one file,
// which a step locks. So a step gives its CPUs back however its srun ends.
type Claims struct {
	file *os.File
	// gate is the byte that is held while a step chooses. The job's CPUs follow it.
	gate int64
}

// OpenClaims returns those of a job. All steps must name the same path.
func OpenClaims(path string, job int64) (*Claims, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &Claims{file: file, gate: job << 32}, nil
}

// Close gives back what was taken.
func (c *Claims) Close() { _ = c.file.Close() }

// Take lays a step out on the CPUs that no other process has taken, and takes them. It
// returns nil if they are too few.
func (c *Claims) Take(w Wish, nodes []Node) (layout Layout, err error) {
	if err := c.lock(syscall.F_SETLKW, syscall.F_WRLCK, c.gate); err != nil {
		return nil, err
	}
	held := make([][]int64, len(nodes))
	cpu := c.gate
	for i, node := range nodes {
		for range node.CPUs {
			cpu++
			err := c.lock(syscall.F_SETLK, syscall.F_WRLCK, cpu)
			if err == nil {
				held[i] = append(held[i], cpu)
			} else if !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EACCES) {
				return nil, err
			}
		}
	}

	layout = w.lay(nodes, func(i int) int { return len(held[i]) })
	kept := map[string]int{}
	for _, node := range layout {
		kept[node.Name] = node.CPUs
	}
	for i, node := range nodes {
		held[i] = held[i][kept[node.Name]:]
	}
	for _, surplus := range append(slices.Concat(held...), c.gate) {
		if err := c.lock(syscall.F_SETLK, syscall.F_UNLCK, surplus); err != nil {
			return nil, err
		}
	}
	return layout, nil
}

func (c *Claims) lock(how int, kind int16, offset int64) error {
	for {
		err := syscall.FcntlFlock(c.file.Fd(), how, &syscall.Flock_t{Type: kind, Start: offset, Len: 1})
		if !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("lock", err)
		}
	}
}
