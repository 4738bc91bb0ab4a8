// Package slurmimport asks a Slurm cluster's own commands about it, and writes their
// answers as a scenario with its files. It asks only what any user may, and keeps only
// what bears on scheduling. It does not read those files again: package slurmconf does.
package slurmimport

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// The files that Import writes.
const (
	ScenarioFile = "scenario.yaml"
	configFile   = "slurm.conf"
	accountsFile = "accounts.txt"
	qosFile      = "qos.txt"
	jobsFile     = "jobs.sacct"
)

// Options say what to import.
type Options struct {
	// Dir must be empty, or not exist.
	Dir string
	// Since is when the log begins.
	Since time.Time
	// Anonymize replaces the names of the cluster and of its users, accounts, QOS,
	// partitions, nodes and features.
	Anonymize bool
}

// Result counts what was imported.
type Result struct {
	Nodes, Partitions, Jobs int
	// Notes say what the scenario lacks.
	Notes []string
}

type importer struct {
	Options
	Result
	names *names
	// cluster is the real name.
	cluster string
	// carried is set if a job was submitted before the log begins.
	carried bool
	written []string
}

// Import writes the scenario of the cluster that Slurm's commands reach. If it fails, it
// leaves none of its files behind.
func Import(ctx context.Context, o Options) (*Result, error) {
	entries, err := os.ReadDir(o.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, badinput.Wrap(err)
	}
	if len(entries) > 0 {
		return nil, badinput.Errorf(o.Dir, 0, "it is not empty; name a new folder")
	}
	im := &importer{Options: o, names: newNames(o.Anonymize)}
	for _, step := range []func(context.Context) error{im.importConfig, im.importAccounts, im.importJobs, im.writeScenario} {
		if err := step(ctx); err != nil {
			for _, path := range im.written {
				_ = os.Remove(path) // the first error says more
			}
			return nil, err
		}
	}
	return &im.Result, nil
}

func (im *importer) note(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

func (im *importer) create(name string) (*os.File, error) {
	if err := os.MkdirAll(im.Dir, 0o777); err != nil {
		return nil, badinput.Wrap(err)
	}
	file, err := os.Create(filepath.Join(im.Dir, name))
	if err != nil {
		return nil, badinput.Wrap(err)
	}
	im.written = append(im.written, file.Name())
	return file, nil
}

func (im *importer) write(name string, lines []string) error {
	file, err := im.create(name)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}

func (im *importer) writeScenario(context.Context) error {
	since := im.Since.UTC().Format(dateLayout)
	lines := []string{fmt.Sprintf("# A Slurm cluster, and its jobs since %s. All dates are in UTC.", since)}
	for _, note := range im.Notes {
		lines = append(lines, "# Note: "+note)
	}
	lines = append(lines,
		"version: 1",
		"platform: "+configFile,
		fmt.Sprintf("accounts: [%s, %s]", accountsFile, qosFile),
		"workloads:",
		"  - file: "+jobsFile)
	if im.carried {
		lines = append(lines, "    from: "+since+" # earlier jobs are in the log only if they had not ended by then")
	}
	return im.write(ScenarioFile, lines)
}
