package protocol

// Numerics is the model of accidents: what an emulated site computes for each
// task. Only the site is told, and whoever judges a run afterwards.
type Numerics struct {
	// Chance is the probability that a task's result is 1 and not 0.
	Chance float64 `msgpack:"chance"`
	// Noise is the probability that one run gives a result of its own.
	Noise float64 `msgpack:"noise"`
	// Environments ascend in time. Each lasts until the next.
	Environments []Environment `msgpack:"environments"`
}

// Environment is the software and hardware that a site has from some time on.
type Environment struct {
	From Time `msgpack:"from"`
	// Key decides the results: equal keys compute alike, others independently.
	Key uint64 `msgpack:"key"`
	// Notice is what the site tells the classifier at that time, if anything.
	Notice *Upgraded `msgpack:"notice"`
}

// Truth returns the result of a task that starts at a time, without noise.
func (n *Numerics) Truth(task JobID, start Time) string {
	var key uint64
	for _, e := range n.Environments {
		if e.From <= start {
			key = e.Key
		}
	}
	if draw(key, task) < n.Chance {
		return "1"
	}
	return "0"
}

// Result returns what a job gets that runs a task.
func (n *Numerics) Result(job, task JobID, start Time) string {
	if n.Noise > 0 && draw(n.Environments[0].Key, job) < n.Noise {
		return "noise of " + string(job)
	}
	return n.Truth(task, start)
}

// draw returns a number in [0, 1) that depends on its arguments alone, so sites
// agree whatever the order of their tasks. It is FNV-1a from the key, then the
// finalizer of SplitMix64.
func draw(key uint64, id JobID) float64 {
	h := key
	for i := range len(id) {
		h = (h ^ uint64(id[i])) * 0x100000001b3
	}
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return float64((h^h>>31)>>11) / (1 << 53)
}
