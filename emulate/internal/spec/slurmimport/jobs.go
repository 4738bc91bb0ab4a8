package slurmimport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
)

// separator parts sacct's fields. Its own, the bar, also occurs in constraints and commands.
const separator = "\x1f"

// jobColumns are written as they come, but for the names in them. A last column, SubmitLine,
// is made anew.
var jobColumns = strings.Split("JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,State,"+
	"NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES", ",")

func (im *importer) importJobs(ctx context.Context) error {
	asked, err := im.columnsToAsk(ctx)
	if err != nil {
		return err
	}
	file, err := im.create(jobsFile)
	if err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriter(file)
	_, _ = fmt.Fprintln(out, strings.Join(jobColumns, "|")+"|SubmitLine")
	since, ids := im.Since.UTC().Format(dateLayout), map[string]bool{}
	take := func(line string) {
		// The further lines of a command have no fields.
		cells := strings.SplitN(line, separator, len(asked))
		if len(cells) < len(asked) {
			return
		}
		job := map[string]string{}
		for i, column := range asked {
			job[column] = cells[i]
		}
		ids[strings.Clone(job["JobID"])] = true
		im.carried = im.carried || job["Submit"] < since
		_, _ = fmt.Fprintln(out, im.describeJob(job))
	}
	err = stream(ctx, take, "sacct", "-a", "-X", "-D", "-P", "-n", "--delimiter="+separator, "-S", since, "-E", "now", "-o", strings.Join(asked, ","))
	im.Jobs = len(ids)
	if err == nil && im.Jobs == 0 {
		err = fmt.Errorf("sacct shows no job since %s; give more --days, or ask an operator if jobs are private", since)
	}
	return errors.Join(err, out.Flush(), file.Close())
}

// columnsToAsk adds those of the newer columns that this Slurm has.
func (im *importer) columnsToAsk(ctx context.Context) ([]string, error) {
	answer, err := ask(ctx, "sacct", "--helpformat")
	if err != nil {
		return nil, err
	}
	known := strings.Fields(strings.Join(answer, " "))
	asked := slices.Clone(jobColumns)
	for _, column := range []string{"Constraints", "SubmitLine"} {
		if slices.Contains(known, column) {
			asked = append(asked, column)
		} else {
			im.note("this Slurm does not record a job's %s", column)
		}
	}
	return asked, nil
}

// nameKinds says which columns and options of sbatch hold what kind of name.
var nameKinds = map[string]string{
	"user": "user", "account": "account", "partition": "partition", "qos": "qos", "constraint": "feature",
}

func (im *importer) describeJob(job map[string]string) string {
	job["State"], _, _ = strings.Cut(job["State"], " by ") // the id of whoever cancelled it
	var cells []string
	for _, column := range jobColumns {
		cell := job[column]
		if kind := nameKinds[strings.ToLower(column)]; kind != "" {
			cell = im.names.within(kind, cell)
		}
		cells = append(cells, cell)
	}
	return strings.Join(append(cells, im.describeCommand(job)), "|")
}

// describeCommand keeps only the options that bear on scheduling, since the rest of a
// command may hold anything. The recorded constraint also covers one that the script gave.
func (im *importer) describeCommand(job map[string]string) string {
	options := workload.SubmitOptions(job["SubmitLine"])
	if constraint := job["Constraints"]; !isUnset(constraint) {
		options = slices.DeleteFunc(options, func(o workload.SubmitOption) bool { return o.Name == "constraint" })
		options = append(options, workload.SubmitOption{Name: "constraint", Value: constraint})
	}
	words := []string{"sbatch"}
	for _, o := range options {
		if kind := nameKinds[o.Name]; kind != "" {
			o.Value = im.names.within(kind, o.Value)
		}
		words = append(words, strings.TrimSuffix("--"+o.Name+"="+o.Value, "="))
	}
	return strings.Join(words, " ")
}
