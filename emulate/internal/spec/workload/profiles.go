package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/protocol"
)

// A profile is what a job of Batsim does.
type profile struct {
	Type  string       `json:"type"`
	Delay *json.Number `json:"delay"`
	// CPU and Com are flop and bytes: one number, or one for each node and for each
	// pair of nodes.
	CPU      json.RawMessage `json:"cpu"`
	Com      json.RawMessage `json:"com"`
	Strategy string          `json:"generation_strategy"`
	Sequence []string        `json:"seq"`
	Repeat   json.Number     `json:"repeat"`
	// Nb is what older releases call Repeat.
	Nb     json.Number `json:"nb"`
	Return float64     `json:"ret"`

	name string
	line int
}

// A cost is what a profile asks of its busiest node: some computing and some time.
type cost struct {
	flop, seconds float64
	// unsupported is set if the profile, or a part of it, has a type that we cannot run.
	unsupported bool
}

type sizedProfile struct {
	*profile
	nodes int
}

// profiles turns Batsim's profiles into work, and remembers where that is not exact.
type profiles struct {
	*pass
	byName map[string]*profile
	costs  map[sizedProfile]cost
	// speed and bandwidth are those of a node.
	speed, bandwidth float64

	communicating, mixed, failing, unsupported names
}

// names is a set that keeps its order.
type names struct {
	list []string
	has  map[string]bool
}

func (n *names) add(name string) {
	if n.has == nil {
		n.has = map[string]bool{}
	}
	if !n.has[name] {
		n.list, n.has[name] = append(n.list, name), true
	}
}

func newProfiles(p *pass) profiles {
	return profiles{
		pass: p, byName: map[string]*profile{}, costs: map[sizedProfile]cost{},
		speed: cmp.Or(p.Speed, float64(platform.DefaultSpeed)), bandwidth: cmp.Or(p.Bandwidth, float64(platform.DefaultLocalArea)),
	}
}

// work returns what the job on a line does, or the cause for skipping it.
func (ps *profiles) work(name string, nodes, line int) (w protocol.Work, skip string, err error) {
	c, err := ps.cost(name, nodes, line, 0)
	seconds := c.seconds + c.flop/ps.speed
	switch {
	case err != nil:
		return w, "", err
	case c.unsupported:
		return w, "its profile is not supported", nil
	case !(seconds <= units.MaxDuration.Seconds()):
		return w, "", ps.errorf(line, "profile %.40q takes more than 1000 years", name)
	case c.seconds == 0:
		return protocol.Work{Flop: c.flop * float64(nodes)}, "", nil
	case c.flop > 0:
		ps.mixed.add(name)
	}
	return protocol.Work{Runtime: protocol.Seconds(seconds)}, "", nil
}

// cost returns the cost of the profile that a line names. Depth counts the sequences around it.
func (ps *profiles) cost(name string, nodes, line, depth int) (c cost, err error) {
	const maxDepth = 64
	p := ps.byName[name]
	if p == nil {
		return c, ps.errorf(line, "there is no profile %.40q", name)
	}
	if depth > maxDepth {
		return c, ps.errorf(p.line, "profile %.40q contains itself, or sequences nest more than %d deep", name, maxDepth)
	}
	if c, known := ps.costs[sizedProfile{p, nodes}]; known {
		return c, nil
	}
	// Each type has had three or four names over Batsim's releases.
	switch strings.TrimSuffix(squeeze(p.Type), "profile") {
	case "":
		err = ps.errorf(p.line, "profile %.40q has no type", name)
	case "delay":
		c, err = ps.delay(p)
	case "parallel", "ptask", "paralleltask", "msgpar":
		c, err = ps.parallel(p, nodes)
	case "parallelhomogeneous", "ptaskhomogeneous", "paralleltaskhomogeneous", "msgparhg":
		if strings.HasSuffix(squeeze(p.Strategy), "spreaduniformly") {
			c, err = ps.homogeneous(p, nodes, nodes, max(nodes*(nodes-1), 1))
		} else {
			c, err = ps.homogeneous(p, nodes, 1, 1)
		}
	case "parallelhomogeneoustotal", "msgparhgtot":
		// Despite its name, Batsim divides com by the nodes here, and not by their pairs.
		c, err = ps.homogeneous(p, nodes, nodes, nodes)
	case "composed", "sequence", "sequentialcomposition":
		c, err = ps.sequence(p, nodes, depth)
	default:
		c.unsupported = true
		ps.unsupported.add(fmt.Sprintf("%s (%s)", name, p.Type))
	}
	if p.Return != 0 {
		ps.failing.add(name)
	}
	ps.costs[sizedProfile{p, nodes}] = c
	return c, err
}

func (ps *profiles) delay(p *profile) (cost, error) {
	if p.Delay != nil {
		if seconds, err := p.Delay.Float64(); err == nil && seconds >= 0 {
			return cost{seconds: seconds}, nil
		}
	}
	return cost{}, ps.errorf(p.line, "profile %.40q needs a delay of 0 seconds or more", p.name)
}

func (ps *profiles) parallel(p *profile, nodes int) (cost, error) {
	var cpu, com []float64
	readable := optional(p.CPU, &cpu) && optional(p.Com, &com)
	// Either list may be left out, or be empty.
	if len(cpu) == 0 && len(com) == nodes*nodes {
		cpu = make([]float64, nodes)
	}
	if !readable || len(cpu) == 0 || len(com) > 0 && len(com) != len(cpu)*len(cpu) ||
		slices.ContainsFunc(slices.Concat(cpu, com), func(amount float64) bool { return amount < 0 }) {
		return cost{}, ps.errorf(p.line, "profile %.40q needs a list cpu of n amounts, a list com of n times n, or both, with none negative", p.name)
	}
	if len(cpu) != nodes {
		return cost{}, ps.errorf(p.line, "profile %.40q is for %d nodes, and a job runs it on %d", p.name, len(cpu), nodes)
	}
	busiest := 0.0
	for i := range min(nodes, len(com)) {
		sent, received := 0.0, 0.0
		for j := range nodes {
			if i != j {
				sent, received = sent+com[i*nodes+j], received+com[j*nodes+i]
			}
		}
		busiest = max(busiest, sent, received)
	}
	return ps.task(p, slices.Max(cpu), busiest), nil
}

// optional decodes a value that may be left out, and reports whether it is sound.
func optional(value json.RawMessage, target any) bool {
	return value == nil || json.Unmarshal(value, target) == nil
}

// homogeneous is a task in which every node computes and sends to every other.
// A node gets one of cpuShares of its cpu, and a pair one of comShares of its com.
func (ps *profiles) homogeneous(p *profile, nodes, cpuShares, comShares int) (cost, error) {
	var cpu, com float64
	if p.CPU == nil && p.Com == nil || !optional(p.CPU, &cpu) || !optional(p.Com, &com) || cpu < 0 || com < 0 {
		return cost{}, ps.errorf(p.line, "profile %.40q needs cpu, com or both, each a number of 0 or more", p.name)
	}
	return ps.task(p, cpu/float64(cpuShares), com/float64(comShares)*float64(nodes-1)), nil
}

// task returns the cost of a parallel task. It computes and communicates at the
// same time, so the slower of the two decides.
func (ps *profiles) task(p *profile, flop, bytes float64) cost {
	if bytes > 0 {
		ps.communicating.add(p.name)
	}
	seconds := bytes / ps.bandwidth
	if seconds > flop/ps.speed {
		return cost{seconds: seconds}
	}
	return cost{flop: flop}
}

func (ps *profiles) sequence(p *profile, nodes, depth int) (sum cost, err error) {
	repeat, err := cmp.Or(p.Repeat, p.Nb, "1").Float64()
	if err != nil || len(p.Sequence) == 0 || repeat < 1 {
		return sum, ps.errorf(p.line, "profile %.40q needs a list seq of profiles, and a repeat of 1 or more", p.name)
	}
	for _, name := range p.Sequence {
		part, err := ps.cost(name, nodes, p.line, depth+1)
		if err != nil {
			return sum, err
		}
		sum = cost{sum.flop + part.flop, sum.seconds + part.seconds, sum.unsupported || part.unsupported}
	}
	// The products are rounded by float64, so that arm64 fuses them with no sum.
	sum.flop, sum.seconds = float64(sum.flop*repeat), float64(sum.seconds*repeat)
	return sum, nil
}

func (ps *profiles) report() {
	say := func(n names, text string) {
		if len(n.list) > 0 {
			ps.note("%s: %s", text, badinput.List(n.list))
		}
	}
	say(ps.unsupported, "profiles that are not supported")
	say(ps.communicating, fmt.Sprintf("profiles whose communication is approximated, at %g MB/s a node with no latency or contention", ps.bandwidth/1e6))
	say(ps.mixed, fmt.Sprintf("profiles that mix computing with waiting, and take on every site what they take at %g Gflop/s", ps.speed/1e9))
	say(ps.failing, "profiles whose return code is ignored, so that their jobs succeed")
}
