package change

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/emulate/internal/spec/slurmconf"
)

// A shaper works out the resources that the options of sbatch or srun ask for.
type shaper struct {
	*command.Call
	options command.Given
	standin.Shape
}

func shapeOf(c *command.Call, options command.Given) (standin.Shape, error) {
	s := shaper{Call: c, options: options, Shape: standin.Shape{
		Tasks:        count(options, "ntasks"),
		TasksPerNode: count(options, "ntasks-per-node"),
		CPUsPerTask:  count(options, "cpus-per-task"),
		Memory:       bytesOf(options, "mem"),
		MemoryPerCPU: bytesOf(options, "mem-per-cpu"),
		Exclusive:    options.Latest("exclusive", "oversubscribe") == "exclusive",
		NodeList:     options.Last("nodelist"),
		Exclude:      options.Last("exclude"),
	}}
	if names, ok := hosts(s.Exclude); ok {
		slices.SortFunc(names, slurmconf.CompareHosts)
		s.Exclude = slurmconf.HostList(slices.Compact(names))
	}
	s.AllMemory = options.Has("mem") && s.Memory == 0 || options.Has("mem-per-cpu") && s.MemoryPerCPU == 0
	for _, step := range []func() error{s.readFeatures, s.readNodeFile, s.countNodes, s.countGPUs, s.followGPUs, s.meetMinCPUs} {
		if err := step(); err != nil {
			return standin.Shape{}, err
		}
	}
	return s.Shape, nil
}

func (s *shaper) readFeatures() error {
	text := s.options.Last("constraint")
	// Brackets want the same choice on all nodes, which means nothing for one.
	oneNode := s.options.Last("nodes") == "1" || !s.options.Has("nodes") && s.Tasks <= 1
	if oneNode {
		text = strings.NewReplacer("[", "(", "]", ")").Replace(text)
	}
	features, ok := form.Features(text)
	if !ok {
		return command.Unsupported(fmt.Sprintf("--constraint=%s, but only the forms a&b, a|b and a&(b|c)", s.options.Last("constraint")))
	}
	s.Features = features
	return nil
}

// readNodeFile reads the list of nodes from a file, if it is one. A path marks it so.
func (s *shaper) readNodeFile() error {
	path := s.options.Last("nodefile")
	if strings.Contains(s.NodeList, "/") {
		path = s.NodeList
	}
	if path == "" {
		return nil
	}
	text, err := os.ReadFile(path)
	s.NodeList = strings.Join(strings.Fields(string(text)), ",")
	return err
}

// countNodes makes the counts of nodes and tasks agree with each other and with the list of nodes.
func (s *shaper) countNodes() error {
	s.Nodes, s.MaxNodes, _ = form.NodeRange(cmp.Or(s.options.Last("nodes"), "0"))
	listed, _ := hosts(s.NodeList) // the grid refuses a list that is malformed
	listed = withoutRepeats(listed)
	switch {
	case s.MaxNodes > 0 && len(listed) > s.MaxNodes:
		return s.Failf("invalid number of nodes (-N %d-%d)", len(listed), s.MaxNodes)
	case len(listed) > 0 && len(listed) < s.Nodes:
		return command.Unsupported("a --nodelist of fewer nodes than --nodes")
	case len(listed) > 0:
		s.Nodes, s.MaxNodes = len(listed), len(listed)
	case s.options.Has("use-min-nodes"):
		s.MaxNodes = s.Nodes
	}

	if s.Tasks == 0 {
		s.Tasks = max(s.Nodes, 1) * s.TasksPerNode
		return nil
	}
	if s.Tasks < s.Nodes {
		s.Infof("Warning: can't run %d processes on %d nodes, setting nnodes to %[1]d", s.Tasks, s.Nodes)
		s.Nodes = s.Tasks
		if len(listed) > 0 {
			s.NodeList = slurmconf.HostList(listed[:s.Tasks])
		}
	}
	s.MaxNodes = min(s.MaxNodes, s.Tasks)
	return nil
}

// withoutRepeats keeps the first of each name. A file of hosts often has a line for each CPU.
func withoutRepeats(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// badGres prints why the GPUs that are asked for make no sense.
func (s *shaper) badGres(why ...string) error {
	for _, line := range why {
		s.Errorf("%s", line)
	}
	return s.Failf("Invalid generic resource (gres) specification")
}

func (s *shaper) countGPUs() error {
	for _, way := range []struct {
		option string
		read   func(string) (int, string, bool)
		into   *int
	}{
		{"gres", form.Gres, &s.GPUsPerNode},
		{"gpus", form.GPUs, &s.GPUs},
		{"gpus-per-node", form.GPUs, &s.GPUsPerNode},
		{"gpus-per-task", form.GPUs, &s.GPUsPerTask},
	} {
		if !s.options.Has(way.option) {
			continue
		}
		n, kind, ok := way.read(s.options.Last(way.option))
		if !ok {
			return s.badGres()
		}
		*way.into, s.GPUType = n, cmp.Or(kind, s.GPUType)
	}

	switch {
	case s.GPUsPerTask > 0 && s.Tasks == 0 && s.Nodes == 0 && s.GPUs == 0:
		return s.badGres("Failed to validate job spec. --gpus-per-task used without either --gpus or -n/--ntasks is not allowed.")
	case s.GPUs > 0 && s.GPUs < s.Nodes:
		return s.badGres("Failed to validate job spec, --gpus < -N")
	}
	// The grid takes one count of GPUs. A second one tells the number of tasks or of nodes.
	if s.GPUs > 0 && s.GPUsPerTask > 0 {
		s.Tasks = cmp.Or(s.Tasks, max(s.GPUs/s.GPUsPerTask, 1))
		s.GPUs = 0
	}
	if s.GPUs > 0 && s.GPUsPerNode > 0 {
		s.Nodes = cmp.Or(s.Nodes, divideUp(s.GPUs, s.GPUsPerNode))
		s.GPUs = 0
	}
	if s.GPUsPerNode > 0 && s.GPUsPerTask > 0 {
		s.TasksPerNode = cmp.Or(s.TasksPerNode, max(s.GPUsPerNode/s.GPUsPerTask, 1))
		s.GPUsPerTask = 0
	}
	return nil
}

// The grid refuses these amounts as it does all above them, and their products cannot overflow.
const (
	beyondAnyGPUs   = 1 << 17
	beyondAnyMemory = 1 << 45
)

// followGPUs turns what is asked for each GPU into amounts for each task or node.
func (s *shaper) followGPUs() error {
	tasks, cpus, memory := count(s.options, "ntasks-per-gpu"), count(s.options, "cpus-per-gpu"), bytesOf(s.options, "mem-per-gpu")
	nodes := max(s.Nodes, 1)
	if tasks > 0 && gpusOf(s.Shape) == 0 {
		s.GPUs = divideUp(s.Tasks, tasks)
	}
	gpus := min(gpusOf(s.Shape), beyondAnyGPUs)
	switch {
	case cpus > 0 && s.CPUsPerTask > 0:
		return s.badGres("--cpus-per-gpu is mutually exclusive with --cpus-per-task")
	case gpus == 0 && memory > 0:
		return s.badGres(fmt.Sprintf("Requested mem_per_tres=gres:gpu:%d but did not request any GPU.", memory/form.MiB))
	case gpus == 0 && tasks > 0:
		return s.badGres("gres_job_state_validate: --ntasks-per-tres needs either a GRES GPU specification or a node/ntask specification")
	case gpus == 0:
		return nil
	}
	s.Tasks = cmp.Or(s.Tasks, gpus*tasks)
	s.CPUsPerTask = cmp.Or(s.CPUsPerTask, divideUp(gpus*cpus, max(s.Tasks, nodes)))
	s.Memory = cmp.Or(s.Memory, min(memory, beyondAnyMemory)*int64(divideUp(gpus, nodes)))
	return nil
}

// meetMinCPUs gives the tasks of a node as many CPUs as --mincpus wants there.
func (s *shaper) meetMinCPUs() error {
	least := count(s.options, "mincpus")
	tasks := cmp.Or(s.TasksPerNode, max(s.Tasks/max(s.Nodes, 1), 1))
	if least > tasks*max(s.CPUsPerTask, 1) {
		s.CPUsPerTask = divideUp(least, tasks)
	}
	return nil
}

// gpusOf returns how many GPUs a shape asks for on the fewest nodes that it states.
func gpusOf(s standin.Shape) int {
	return s.GPUs + s.GPUsPerNode*max(s.Nodes, 1) + s.GPUsPerTask*max(s.Tasks, s.Nodes, 1)
}

func divideUp(a, b int) int { return (a + b - 1) / b }
