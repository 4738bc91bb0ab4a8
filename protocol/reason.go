package protocol

import (
	"fmt"
	"strconv"
)

// Reason says why a job waits or is rejected, as a code with numbers.
type Reason struct {
	Cause Cause `msgpack:"cause"`
	// Name is that of the job, partition or limit that the cause speaks of.
	Name string `msgpack:"name"`
	// Need is what the job asks for, and Have what there is or what is allowed.
	Need int64 `msgpack:"need"`
	Have int64 `msgpack:"have"`
}

// Cause is the code of a Reason. Later releases may add some.
type Cause string

// The causes for which nodes have no room now. Need and Have count the nodes that
// the job needs and those that have room, or tasks if Name is "tasks".
const (
	LacksNodes    Cause = "nodes"
	LacksCores    Cause = "cores"
	LacksMemory   Cause = "memory"
	LacksGPUs     Cause = "gpus"
	LacksFeatures Cause = "features"
)

// The causes that are a Limit's. Name says whose, such as "user ann". Have is the
// bound, and Need the total with the job.
const (
	OverJobs      Cause = "limit-jobs"
	OverSubmitted Cause = "limit-submitted"
	OverNodes     Cause = "limit-nodes"
	OverCores     Cause = "limit-cores"
	OverMemory    Cause = "limit-memory"
	OverGPUs      Cause = "limit-gpus"
	OverTime      Cause = "limit-time"
)

// The other causes.
const (
	// Behind, WouldDelay and Dependency name another job.
	Behind     Cause = "behind"
	WouldDelay Cause = "would-delay"
	Dependency Cause = "dependency"
	// AwaitsStart names one too.
	AwaitsStart Cause = "awaits-start"
	NeverMet    Cause = "never-met"
	HeldByUser  Cause = "held"
	// Throttled names an array, and Have is its throttle.
	Throttled Cause = "throttled"
	// NotBefore has a Time in Have.
	NotBefore Cause = "not-before"
	// NextPass is for a scheduler that looks at its queue only now and then.
	NextPass  Cause = "next-pass"
	NodesDown Cause = "nodes-down"

	// TooFewNodes has in Name the cause for which other nodes do not suit, if any.
	TooFewNodes      Cause = "too-few-nodes"
	TooManyTasks     Cause = "too-many-tasks"
	UnknownPartition Cause = "unknown-partition"
	UnderNodes       Cause = "under-nodes"
	Barred           Cause = "barred"
)

// String completes a sentence such as "It waited because ...".
func (r Reason) String() string {
	switch r.Cause {
	case LacksNodes, LacksCores, LacksMemory, LacksGPUs, LacksFeatures:
		if r.Name == "tasks" {
			return fmt.Sprintf("the nodes with %s had room for %d of its %d tasks", r.Cause.wanted(), r.Have, r.Need)
		}
		return fmt.Sprintf("it needed %s with %s, and found %d", count(r.Need, "node"), r.Cause.wanted(), r.Have)
	case OverJobs, OverSubmitted, OverNodes, OverCores, OverMemory, OverGPUs:
		return fmt.Sprintf("the limit of %s is %s, and with it there would be %s", r.Name, r.Cause.amount(r.Have), r.Cause.amount(r.Need))
	case OverTime:
		return fmt.Sprintf("it asks for %v, and the limit of %s is %v", Duration(r.Need), r.Name, Duration(r.Have))
	case Behind:
		return "job " + r.Name + " was ahead of it in the queue"
	case WouldDelay:
		if r.Name == "" {
			return "it would have delayed an earlier reservation"
		}
		return "it would have delayed job " + r.Name
	case Dependency:
		return "job " + r.Name + " had to end first"
	case AwaitsStart:
		return "job " + r.Name + " had to start first"
	case NeverMet:
		return "its dependencies could no longer be met"
	case HeldByUser:
		return "its user held it"
	case Throttled:
		return fmt.Sprintf("array %s runs at most %s at a time", r.Name, count(r.Have, "job"))
	case NotBefore:
		return fmt.Sprintf("it was held until %v", Time(r.Have))
	case NextPass:
		return "the scheduler had not yet looked at it"
	case NodesDown:
		return "too few of the nodes that suit it were working"
	case TooFewNodes:
		if r.Name == "" {
			return fmt.Sprintf("it needs %s, and may use %d", count(r.Need, "node"), r.Have)
		}
		return fmt.Sprintf("it needs %s, and %d of those that it may use have the %s that it asks for", count(r.Need, "node"), r.Have, Cause(r.Name).noun())
	case TooManyTasks:
		return fmt.Sprintf("it has %d tasks, and the nodes that it may use hold %d", r.Need, r.Have)
	case UnknownPartition:
		return fmt.Sprintf("the site has no partition %q", r.Name)
	case UnderNodes:
		return fmt.Sprintf("it asks for %s, and %s takes no job of fewer than %d", count(r.Need, "node"), r.Name, r.Have)
	case Barred:
		return "the site bars " + r.Name
	default:
		return string(r.Cause)
	}
}

func (c Cause) noun() string {
	if c == LacksGPUs {
		return "GPUs"
	}
	return string(c)
}

// wanted says what a node must have, for a cause that says what it lacks.
func (c Cause) wanted() string {
	switch c {
	case LacksNodes:
		return "no other job"
	case LacksFeatures:
		return "its features"
	default:
		return "enough free " + c.noun()
	}
}

// amount gives n the unit of a limit.
func (c Cause) amount(n int64) string {
	switch c {
	case OverJobs:
		return count(n, "running job")
	case OverSubmitted:
		return count(n, "queued or running job")
	case OverNodes:
		return count(n, "node")
	case OverCores:
		return count(n, "core")
	case OverGPUs:
		return count(n, "GPU")
	default:
		return strconv.FormatInt(n>>20, 10) + " MiB of memory"
	}
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.FormatInt(n, 10) + " " + noun + "s"
}

// Score is a priority that a policy has computed, and the points that each
// factor gave to it.
type Score struct {
	Total     int64 `msgpack:"total"`
	Age       int64 `msgpack:"age"`
	FairShare int64 `msgpack:"fair_share"`
	Size      int64 `msgpack:"size"`
	Partition int64 `msgpack:"partition"`
	QOS       int64 `msgpack:"qos"`
	Account   int64 `msgpack:"account"`
	Resources int64 `msgpack:"resources"`
	// Own is the job's own Priority.
	Own int64 `msgpack:"own"`
}

// String lists the parts that are not zero, such as "130 (age 30, QOS 100)".
func (s Score) String() string {
	text, separator := strconv.FormatInt(s.Total, 10), " ("
	for _, part := range []struct {
		name   string
		points int64
	}{
		{"age", s.Age}, {"fair share", s.FairShare}, {"size", s.Size}, {"partition", s.Partition},
		{"QOS", s.QOS}, {"account", s.Account}, {"resources", s.Resources}, {"its own", s.Own},
	} {
		if part.points != 0 {
			text += fmt.Sprintf("%s%s %d", separator, part.name, part.points)
			separator = ", "
		}
	}
	if separator == ", " {
		text += ")"
	}
	return text
}
