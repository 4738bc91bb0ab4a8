package pool

import (
	"strings"

	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

// A Kind is all that a job asks of nodes. Jobs of one kind and one estimate fit in the
// same places.
type Kind struct {
	partition                         *protocol.Partition
	nodes, maxNodes, tasks, taskCores int
	perNode                           protocol.Resources
	coreMemory                        int64
	features                          string
	exclusive                         bool
}

// KindOf returns that of a job.
func KindOf(job *policy.BatchJob) Kind {
	k := Kind{partition: job.Partition, nodes: job.Nodes}
	n := job.Spec.Needs
	if n != nil {
		k.maxNodes, k.tasks, k.taskCores = n.MaxNodes, n.Tasks, n.TaskCores
		k.perNode, k.coreMemory = n.Resources, n.CoreMemory
		k.features, k.exclusive = strings.Join(n.Features, "&"), n.Exclusive
	}
	return k
}
