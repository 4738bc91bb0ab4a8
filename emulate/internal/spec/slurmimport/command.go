package slurmimport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// dateLayout is how Slurm's commands read and print dates, in the environment that we give them.
const dateLayout = "2006-01-02T15:04:05"

// stream runs one of Slurm's commands, and hands over each line that it prints. Dates are
// in UTC, so that no wait is an hour off where the clocks change.
func stream(ctx context.Context, take func(line string), command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "TZ=UTC", "LC_ALL=C", "SLURM_TIME_FORMAT=standard")
	var complaint strings.Builder
	cmd.Stderr = &complaint
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) {
		return badinput.Errorf("", 0, "there is no %s in PATH; run this on a login node of the cluster", command[0])
	} else if err != nil {
		return err
	}
	var readErr error
	for lines := bufio.NewReader(output); readErr == nil; {
		var line string
		line, readErr = lines.ReadString('\n')
		line = strings.TrimRight(line, "\r\n")
		if line != "" {
			take(line)
		}
	}
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%s failed: %s", command[0], cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	case !errors.Is(readErr, io.EOF):
		return readErr
	}
	return nil
}

// ask is like stream, for a short answer.
func ask(ctx context.Context, command ...string) (lines []string, err error) {
	err = stream(ctx, func(line string) { lines = append(lines, line) }, command...)
	return lines, err
}
