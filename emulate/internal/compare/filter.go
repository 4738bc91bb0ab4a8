package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// placeholder stands for the file in a filter's command.
const placeholder = "{}"

// filter hands to use what a command prints for a file. The command runs in an
// empty folder, on a copy with a fixed name, since many print the name they get.
func (f file) filter(command []string, r io.Reader, use func(content) error) error {
	dir, err := os.MkdirTemp("", "gridstage-filter-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	input, err := os.Create(filepath.Join(dir, "input"+path.Ext(f.path)))
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	if _, err := io.Copy(input, r); err != nil {
		return err
	}
	if _, err := input.Seek(0, io.SeekStart); err != nil {
		return err
	}

	ctx, kill := context.WithCancel(f.ctx)
	defer kill()
	var complaint firstBytes
	cmd, err := filterCommand(ctx, command, input)
	if err != nil {
		return err
	}
	cmd.Stderr = &complaint
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("its filter: %s", err.Error())
	}
	f = f.inner()
	f.filtered = true
	err = f.unwrapAll(output, use)
	if err != nil {
		kill()
	}
	// A filter that failed by itself explains whatever was wrong with its output.
	failure := cmd.Wait()
	if failure != nil && !errors.Is(err, errEnough) && (err == nil || cmd.ProcessState.ExitCode() > 0) {
		return errors.New(strings.TrimSpace(fmt.Sprintf("its filter %s failed (%v)\n%s", command[0], failure, complaint)))
	}
	return err
}

func filterCommand(ctx context.Context, command []string, input *os.File) (*exec.Cmd, error) {
	// A program given by a relative path is found from here, not from its folder.
	program, err := exec.LookPath(command[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, fmt.Errorf("its filter: %s", err.Error())
	}
	args := slices.Clone(command[1:])
	for i := range args {
		if args[i] == placeholder {
			args[i] = filepath.Base(input.Name())
		}
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = filepath.Dir(input.Name()), input, 10*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd, nil
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	const kept = 1 << 10
	*b = append(*b, p[:min(len(p), kept-len(*b))]...)
	return len(p), nil
}

func (b firstBytes) String() string { return string(bytes.TrimSpace(b)) }
