package gridcmd

import (
	"cmp"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/cli/app"
	"github.com/gridstage/gridstage/emulate/internal/cli/terminal"
	"github.com/gridstage/gridstage/emulate/internal/grid/server"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/load"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
)

// defaultCluster is the built-in scenario of a stand-in that is given none.
const defaultCluster = "cluster"

// Slurm returns the slurm command.
func Slurm(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slurm",
		Short: "Stand in for Slurm, for tools that call sbatch and its kin",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(slurmUp(a))
	return cmd
}

type slurmFlags struct {
	*upFlags
	user   string
	detach bool
}

func slurmUp(a *app.App) *cobra.Command {
	f := slurmFlags{upFlags: newUpFlags(1)}
	cmd := &cobra.Command{
		Use:   "up [SCENARIO] --dir DIR",
		Short: "Run a standing grid that answers Slurm's commands",
		Long: "Run a standing grid, and put sbatch, squeue and Slurm's other commands for it in DIR/bin. The nodes are emulated, " +
			"and the jobs' scripts run on this machine, as you. With no SCENARIO or --platform it is a small cluster with GPUs. " +
			"gridstage down --grid DIR stops it, and kills the scripts.",
		Example: `  gridstage slurm up --dir slurm --detach
  PATH=$PWD/slurm/bin:$PATH sbatch --wrap hostname
  gridstage down --grid slurm
  gridstage slurm up --platform slurm.conf --dir slurm --speed 60`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.up(a, cmd, args) },
	}
	f.register(a, cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.user, "user", "", "the `name` under which jobs are submitted (default: yours)")
	flags.BoolVar(&f.detach, "detach", false, "return once it is ready, and go on in the background, with its log in DIR/"+logFile)
	flags.Lookup("listen").Usage = "the `HOST:PORT` to listen on, which must be loopback (default: a free port of 127.0.0.1)"
	flags.VisitAll(func(flag *pflag.Flag) { // these are only refused
		flag.Hidden = flag.Hidden || flag.Name == "advertise" || flag.Name == "in-container" || strings.HasPrefix(flag.Name, "bus")
	})
	return cmd
}

func (f *slurmFlags) up(a *app.App, cmd *cobra.Command, args []string) error {
	c := &f.config
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:0")
	if err := f.checkLoopback(); err != nil {
		return err
	}
	if strings.ContainsAny(f.user, " \t\n,|") {
		return badinput.Errorf("--user", 0, "%q cannot name a user", f.user)
	}
	ready := readyPipe()
	if f.detach && ready == nil && c.Dir != "" {
		return detach(cmd, c.Dir)
	}
	c.StandIn = new(owner(f.user))
	if err := f.configure(a, cmd, args, chooseCluster); err != nil {
		return err
	}
	if enforcesUnknownAccounts(c.Scenario) {
		terminal.Say(cmd.ErrOrStderr(), "the slurm.conf has AccountingStorageEnforce, but without --accounts every account is accepted")
	}
	c.Prepare = func() error { return slurmcli.Install(c.Dir) }
	c.Ready = func(string) {
		f.greet(cmd)
		reportReady(ready)
	}
	return server.Up(cmd.Context(), *c)
}

func enforcesUnknownAccounts(s *scenario.Scenario) bool {
	return len(s.Sites[0].Batch.Accounts) == 0 && slices.ContainsFunc(s.Conf.Settings, func(pair [2]string) bool {
		return strings.EqualFold(pair[0], "AccountingStorageEnforce") && !slices.Contains([]string{"", "0", "none"}, strings.ToLower(pair[1]))
	})
}

// chooseCluster gives a request that names no scenario one that suits the stand-in.
func chooseCluster(cmd *cobra.Command, dir string, r *load.Request) ([]string, error) {
	switch {
	case r.Scenario != "":
	case r.Platform != "" || r.Nodes > 0 || r.Workload != "":
		r.Policy = scenario.SlurmPolicy
	case server.LastScenario(dir) == "":
		r.Scenario = defaultCluster
	}
	return recall(cmd, dir, r)
}

// checkLoopback refuses any address that another machine could reach.
func (f *slurmFlags) checkLoopback() error {
	const why = "the stand-in runs scripts as you, and so listens only on loopback"
	if f.config.Advertise != "" || f.inContainer {
		return badinput.Errorf("--advertise", 0, "%s; leave out --advertise and --in-container", why)
	}
	if f.bus.Address != "" {
		return badinput.Errorf("--bus", 0, "%s; whoever can write to a bus could submit them", why)
	}
	if !isLoopback(f.config.Listen) {
		return badinput.Errorf("--listen", 0, "%s; give an address such as 127.0.0.1:7422", why)
	}
	if strings.Contains(f.http.Address, ":") && !isLoopback(f.http.Address) {
		return badinput.Errorf("--http", 0, "%s; give only a port", why)
	}
	return nil
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address) // one that is malformed has no host
	return server.IsLoopback(host)
}

// owner describes the user of this process, who may have no name, as in a container.
func owner(name string) standin.Owner {
	o := standin.Owner{UID: os.Getuid(), GID: os.Getgid(), Group: strconv.Itoa(os.Getgid())}
	if u, err := user.Current(); err == nil {
		o.User = u.Username
	}
	if g, err := user.LookupGroupId(o.Group); err == nil {
		o.Group = g.Name
	}
	o.User = cmp.Or(name, o.User, os.Getenv("USER"), strconv.Itoa(o.UID))
	o.Host, _ = os.Hostname() // it is only shown
	return o
}

func (f *slurmFlags) greet(cmd *cobra.Command) {
	c := &f.config
	var clusters []string
	for _, site := range c.Scenario.Sites {
		clusters = append(clusters, site.Name+" ("+units.Count(site.Computing().Len(), "node")+")")
	}
	bin, _ := filepath.Abs(filepath.Join(c.Dir, "bin")) // the grid has done the same
	terminal.Say(cmd.ErrOrStderr(), "the stand-in for Slurm is up, with %s; to use it, and to stop it:\n  export PATH=%s:$PATH\n  gridstage down --grid %s",
		badinput.List(clusters), terminal.ShellWord(bin), terminal.ShellWord(c.Dir))
}
