// Package importcmd holds the command that turns a real cluster into a scenario.
package importcmd

import (
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmimport"
)

const maxDays = 3650

// Import returns the import command.
func Import() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Write a scenario of a real cluster",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(slurm())
	return cmd
}

func slurm() *cobra.Command {
	var options slurmimport.Options
	var days int
	cmd := &cobra.Command{
		Use:   "slurm --out DIR",
		Short: "Write a scenario of the Slurm cluster whose login node this is",
		Long: "Ask scontrol, sacctmgr and sacct for the cluster's nodes, partitions, policy, accounts and jobs, and write them to DIR " +
			"with a scenario that replays them. It needs no privileges, and changes nothing on the cluster.",
		Example: "  gridstage import slurm --days 14 --out cluster && gridstage run cluster/scenario.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if days < 1 || days > maxDays {
				return badinput.Errorf("--days", 0, "give from 1 to %d, not %d", maxDays, days)
			}
			if options.Dir == "" {
				return badinput.Errorf("--out", 0, "name a folder")
			}
			options.Since = time.Now().Add(-time.Duration(days) * 24 * time.Hour)
			result, err := slurmimport.Import(cmd.Context(), options)
			if err != nil {
				return err
			}
			for _, note := range result.Notes {
				terminal.Say(cmd.ErrOrStderr(), "note: %s", note)
			}
			path := terminal.ShellWord(filepath.Join(options.Dir, slurmimport.ScenarioFile))
			terminal.Say(cmd.OutOrStdout(), "Imported %s, %s and %s. Run them with: gridstage run %s",
				units.Count(result.Nodes, "node"), units.Count(result.Partitions, "partition"), units.Count(result.Jobs, "job"), path)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "out", "", "the new `folder` to write")
	flags.IntVar(&days, "days", 30, "take the jobs of the last `N` days")
	flags.BoolVar(&options.Anonymize, "anonymize", false, "replace the names of the cluster and of its users, accounts, QOS, partitions, nodes and features")
	_ = cmd.MarkFlagRequired("out") // the flag exists
	return cmd
}
