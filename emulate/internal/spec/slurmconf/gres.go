package slurmconf

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

// socketBinding matches what scontrol adds to a generic resource, such as "(S:0,1)".
var socketBinding = lazy(`\([^)]*\)`)

// A resource is one of a node's generic resources, such as gpu:a100:4.
type resource struct {
	// model is what Slurm calls its type, or empty.
	name, model, count string
}

func (r resource) isGPU() bool { return strings.EqualFold(r.name, "gpu") }

// resourcesIn splits a list such as "gpu:a100:4,nic:1".
func resourcesIn(gres setting) (resources []resource) {
	for _, item := range gres.with(socketBinding().ReplaceAllString(gres.text, "")).items() {
		parts := strings.Split(item, ":")
		r, last := resource{name: parts[0], count: "1"}, len(parts)-1
		if last > 1 || last == 1 && isCount(parts[last]) {
			r.count, parts = parts[last], parts[:last]
		}
		if len(parts) > 1 {
			r.model = parts[1]
		}
		resources = append(resources, r)
	}
	return resources
}

// readGPUs counts the GPUs in a node's generic resources.
func (c *config) readGPUs(gres setting) int {
	gpus := 0
	for _, r := range resourcesIn(gres) {
		if !r.isGPU() {
			c.notModelled(gres, "Gres="+r.name)
			continue
		}
		gpus += c.count(gres.with(r.count))
		if r.model != "" {
			c.noteGPUType(gres, r.model)
		}
	}
	return gpus
}

// gpuTypes returns those that a node's generic resources name.
func gpuTypes(gres setting) (types []string) {
	for _, r := range resourcesIn(gres) {
		if r.isGPU() && r.model != "" {
			types = append(types, r.model)
		}
	}
	return types
}

// isCount tells a number of GPUs from their type, which may be one such as 2080ti.
func isCount(text string) bool { return strings.Trim(text, decimalDigits+"-.") == "" }

// noteGPUType says that types are not told apart, once there are two.
func (c *config) noteGPUType(from setting, name string) {
	if c.gpuType != "" && !strings.EqualFold(c.gpuType, name) {
		c.notModelled(from, "the types of GPUs")
	}
	c.gpuType = name
}

// readGres gives the GPUs of gres.conf to the nodes for which slurm.conf states none.
// A line with no NodeName describes the devices of whichever node has any, so it
// adds nothing.
func (c *config) readGres() {
	path := filepath.Join(c.dir, "gres.conf")
	if _, err := os.Stat(path); err != nil || c.err != nil {
		return
	}
	found := map[*node]int{}
	for _, line := range c.readLines(path) {
		if !line.get("Name").is("gpu") {
			continue
		}
		gpus := c.countDevices(line)
		// One gres.conf may serve several clusters, so it may name other nodes.
		for _, name := range c.hosts(line.get("NodeName")) {
			if n := c.nodesByName[name]; n != nil {
				found[n] += gpus
			}
		}
	}
	for n, gpus := range found {
		if n.gpus == 0 {
			n.gpus = gpus
		}
	}
}

func (c *config) countDevices(line record) int {
	if count := line.get("Count"); count.given() {
		count.text, _ = units.CutBinaryFactor(count.text, "KMGTP") // GPUs do not come in thousands
		return c.count(count)
	}
	return max(len(c.hosts(line.get("File"))), 1)
}
