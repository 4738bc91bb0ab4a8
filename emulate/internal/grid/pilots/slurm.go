package pilots

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/disk"
	"github.com/gridstage/gridstage/emulate/internal/base/shell"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// pilotScript is examples/slurm/pilot.sbatch, without its wishes for an allocation.
//
//go:embed pilot.sh
var pilotScript string

// slurmPatience bounds each of Slurm's commands.
const slurmPatience = 2 * time.Minute

// slurm is the cluster, as far as one site's pilots go.
type slurm struct {
	// name is that of all these pilots, and of no other job of the user's.
	name string
	// dir is the site's own folder, which lock keeps from a second keeper.
	dir  string
	lock *os.File
	// sbatch are the arguments that submit a pilot.
	sbatch []string
	// lifetime is that of a pilot's workers, or 0 if it is not limited. It goes by the
	// options until Slurm has given a pilot its time limit.
	lifetime protocol.Duration
}

type pilot struct {
	id      string
	pending bool
	// limit is its time limit, as squeue prints it.
	limit string
	// reason is Slurm's for the wait.
	reason string
}

// openSlurm writes the files that pilots need.
func openSlurm(c Config) (*slurm, error) {
	for _, command := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(command); err != nil {
			return nil, fmt.Errorf("%s is not on PATH; run this on a login node of the cluster", command)
		}
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &slurm{name: "gridstage-" + c.Token.Site + "-" + c.Token.Grid}
	if s.dir, err = filepath.Abs(filepath.Join(c.Dir, s.name)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, badinput.Errorf("--dir", 0, "%v", err)
	}
	// Some cluster file systems have no locks, and must do without.
	if s.lock, err = disk.Lock(s.dir); errors.Is(err, disk.ErrLocked) {
		return nil, badinput.Errorf("", 0, "another gridstage pilots keeps site %s from %s", c.Token.Site, s.dir)
	}
	tokenFile, script := filepath.Join(s.dir, "token"), filepath.Join(s.dir, "pilot.sh")
	header := "#!/bin/bash\nGRIDSTAGE_BIN=" + shell.Quote(program) + "\n"
	if err := errors.Join(disk.WriteSecret(tokenFile, []byte(c.Token.Text())), disk.WriteSecret(script, []byte(header+pilotScript))); err != nil {
		s.close()
		return nil, err
	}
	// Of two equal options the later holds. A pilot that Slurm queued again would sit out a
	// delay, and count as coming meanwhile.
	s.sbatch = slices.Concat(
		[]string{"--ntasks-per-node=1", "--no-requeue", "--output=" + s.log("%j")},
		c.SbatchOptions,
		[]string{"--parsable", "--job-name=" + s.name, script, tokenFile, "--idle-exit", fmt.Sprintf("%.3f", c.IdleExit.Seconds())},
		c.WorkerFlags)
	s.noteLimit(timeOption(c.SbatchOptions))
	return s, nil
}

// timeOption returns the value of the last --time among options of sbatch, or "".
func timeOption(options []string) (limit string) {
	for i, option := range options {
		switch {
		case (option == "--time" || option == "-t") && i+1 < len(options):
			limit = options[i+1]
		case strings.HasPrefix(option, "--time="):
			limit = strings.TrimPrefix(option, "--time=")
		case strings.HasPrefix(option, "-t"):
			limit = strings.TrimPrefix(option, "-t")
		}
	}
	return limit
}

// noteLimit takes a pilot's time limit, less the margin that pilot.sh keeps. It passes
// over what is no limit at all, such as NOT_SET.
func (s *slurm) noteLimit(text string) {
	limit, ok := form.Limit(text)
	switch {
	case !ok:
	case limit == standin.NoLimit:
		s.lifetime = 0
	default:
		s.lifetime = limit - min(limit/10, 2*protocol.Minute)
	}
}

func (s *slurm) close() { _ = s.lock.Close() }

func (s *slurm) log(id string) string { return filepath.Join(s.dir, id+".log") }

// list returns the pilots that have not ended, unless options of squeue say otherwise.
func (s *slurm) list(ctx context.Context, options ...string) (pilots []pilot, err error) {
	out, err := run(ctx, "squeue", append(options, "--me", "--all", "--noheader", "--name="+s.name, "--format=%i|%T|%l|%r")...)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 4)
		if len(fields) != 4 {
			return nil, fmt.Errorf("squeue printed %.80q, which is no job", line)
		}
		pilots = append(pilots, pilot{id: fields[0], pending: fields[1] == "PENDING", limit: fields[2], reason: fields[3]})
	}
	return pilots, nil
}

// submit returns the id of a new pilot. One that could not be found again would escape
// Config.Max, so it is cancelled, and the options are blamed.
func (s *slurm) submit(ctx context.Context) (string, error) {
	out, err := run(ctx, "sbatch", s.sbatch...)
	if err != nil {
		return "", err
	}
	// A site's own wrapper may print more before it.
	id, cluster, _ := strings.Cut(out[strings.LastIndexByte(out, '\n')+1:], ";")
	if id == "" || strings.Trim(id, "0123456789") != "" {
		return "", badinput.Errorf("", 0, "with these options sbatch prints %.80q, and no job's id", out)
	}
	all, err := s.list(ctx, "--states=all")
	if err != nil {
		return id, err
	}
	if i := slices.IndexFunc(all, func(p pilot) bool { return p.id == id }); i >= 0 {
		s.noteLimit(all[i].limit)
		return id, nil
	}
	job := []string{id}
	if cluster != "" {
		job = []string{"--clusters=" + cluster, id}
	}
	_, err = run(ctx, "scancel", job...)
	return "", errors.Join(badinput.Errorf("", 0, "squeue does not list job %s as a pilot, so it is cancelled; give sbatch no script, array or other cluster", id), err)
}

// withdraw cancels those of the pilots that have not begun.
func (s *slurm) withdraw(ctx context.Context, ids []string) error {
	_, err := run(ctx, "scancel", append([]string{"--state=PENDING"}, ids...)...)
	return err
}

func run(ctx context.Context, command string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, slurmPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command, args...)
	cmd.WaitDelay = time.Second
	// A user's own defaults for these commands could hide pilots.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "SQUEUE_") || strings.HasPrefix(pair, "SCANCEL_")
	})
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", fmt.Errorf("%s failed: %.500s", command, strings.Join(strings.Fields(string(exit.Stderr)), " "))
	} else if err != nil {
		return "", fmt.Errorf("%s failed: %w", command, err)
	}
	return strings.TrimSpace(string(out)), nil
}
