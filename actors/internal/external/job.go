package external

import (
	"slices"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// details are the fields of a job that a question leaves out where they are empty.
type details struct {
	User      string `json:"user,omitzero"`
	Account   string `json:"account,omitzero"`
	QOS       string `json:"qos,omitzero"`
	Partition string `json:"partition,omitzero"`
	Priority  int    `json:"priority,omitzero"`

	resources
	Tasks      int      `json:"tasks,omitzero"`
	TaskCores  int      `json:"task_cores,omitzero"`
	MaxNodes   int      `json:"max_nodes,omitzero"`
	CoreMemory int64    `json:"core_memory,omitzero"`
	Features   []string `json:"features,omitempty"`
	Exclusive  bool     `json:"exclusive,omitzero"`

	After    []protocol.JobID `json:"after,omitempty"`
	AfterAny []protocol.JobID `json:"after_any,omitempty"`
	Array    protocol.JobID   `json:"array,omitzero"`
	Profile  string           `json:"profile,omitzero"`
	Retries  int              `json:"retries,omitzero"`
}

type resources struct {
	Cores  int   `json:"cores,omitzero"`
	Memory int64 `json:"memory,omitzero"`
	GPUs   int   `json:"gpus,omitzero"`
}

func detailsOf(job *protocol.Job) details {
	d := details{Priority: job.Priority, Profile: job.Profile, Retries: job.Retries}
	if job.Terms != nil {
		d.User, d.Account, d.QOS, d.Partition = job.Terms.User, job.Terms.Account, job.Terms.QOS, job.Terms.Partition
	}
	if job.Needs != nil {
		n := job.Needs
		d.resources, d.Features, d.Exclusive = resources(n.Resources), n.Features, n.Exclusive
		d.Tasks, d.TaskCores, d.MaxNodes, d.CoreMemory = n.Tasks, n.TaskCores, n.MaxNodes, n.CoreMemory
	}
	if job.Hold != nil {
		d.After, d.AfterAny, d.Array = job.Hold.After, job.Hold.AfterAny, job.Hold.Array
	}
	return d
}

type group struct {
	Name  string `json:"name"`
	Nodes ranges `json:"nodes"`
	resources
	Features []string `json:"features,omitempty"`
}

func toGroup(g protocol.NodeGroup) group {
	return group{g.Name, toRanges(g.Nodes), resources(g.Resources), g.Features}
}

type partition struct {
	Name  string `json:"name"`
	Nodes ranges `json:"nodes"`
}

func toPartition(p protocol.Partition) partition { return partition{p.Name, toRanges(p.Nodes)} }

// A room is what each of some nodes has free.
type room struct {
	Nodes  ranges `json:"nodes"`
	Cores  int    `json:"cores"`
	Memory int64  `json:"memory"`
	GPUs   int    `json:"gpus"`
}

// roomsOf lists the working nodes that have a free core, with those together that
// have the same free.
func roomsOf(nodes []policy.Node) []room {
	rooms := []room{}
	for _, n := range nodes {
		if n.Down || n.Free.Cores == 0 {
			continue
		}
		i := slices.IndexFunc(rooms, func(r room) bool {
			return n.Free == protocol.Resources{Cores: r.Cores, Memory: r.Memory, GPUs: r.GPUs}
		})
		if i < 0 {
			rooms = append(rooms, room{ranges{{n.ID, n.ID}}, n.Free.Cores, n.Free.Memory, n.Free.GPUs})
			continue
		}
		last := rooms[i].Nodes[len(rooms[i].Nodes)-1]
		if last[1] == n.ID-1 {
			last[1] = n.ID
		} else {
			rooms[i].Nodes = append(rooms[i].Nodes, []int{n.ID, n.ID})
		}
	}
	return rooms
}
