package slurmconf

import (
	"os"
	"path/filepath"
	"strings"
)

// socketBinding matches what scontrol adds to a generic resource, such as "(S:0,1)".
var socketBinding = lazy(`\([^)]*\)`)

// readGPUs counts the GPUs in a node's generic resources, such as "gpu:a100:4,nic:1".
func (c *config) readGPUs(gres setting) int {
	gres.text = socketBinding().ReplaceAllString(gres.text, "")
	gpus := 0
	for _, item := range gres.items() {
		parts := strings.Split(item, ":")
		if !strings.EqualFold(parts[0], "gpu") {
			c.notModelled(gres, "Gres="+parts[0])
			continue
		}
		count := gres
		count.text = "1"
		if last := len(parts) - 1; last > 1 || last == 1 && isCount(parts[last]) {
			count.text, parts = parts[last], parts[:last]
		}
		gpus += c.count(count)
		if len(parts) > 1 {
			c.noteGPUType(gres, parts[1])
		}
	}
	return gpus
}

// gpuTypes returns those that a node's generic resources name.
func gpuTypes(gres setting) (types []string) {
	gres.text = socketBinding().ReplaceAllString(gres.text, "")
	for _, item := range gres.items() {
		parts := strings.Split(item, ":")
		if strings.EqualFold(parts[0], "gpu") && (len(parts) > 2 || len(parts) == 2 && !isCount(parts[1])) {
			types = append(types, parts[1])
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
		gpus := c.countDevices(line)
		if !line.get("Name").is("gpu") {
			continue
		}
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
		count.text, _ = cutFactor(count.text, "KMGTP") // GPUs do not come in thousands
		return c.count(count)
	}
	return max(len(c.hosts(line.get("File"))), 1)
}
