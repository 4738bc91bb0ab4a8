package state

import (
	"cmp"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/protocol"
)

// What commands ask of workers, and what workers have. The actors match the two.

// What a worker can do is a feature like any other to the actors. So none is given a
// job whose needs it would ignore.
const (
	heedsResources = "@resources"
	runsContainers = "@containers"
	runsMPI        = "@mpi"
)

// plenty is the memory of a worker that does not know its own.
const plenty = 1 << 60

// needsOf returns those of each process of a command, or nil if any slot will do.
func needsOf(j *api.Job) *protocol.Needs {
	needs := &protocol.Needs{Resources: j.Each()}
	if j.Spec.Needs != nil {
		needs.Features = slices.Clone(j.Spec.Needs.Features)
	}
	if needs.Resources != (protocol.Resources{Cores: 1}) || j.Nested {
		needs.Features = append(needs.Features, heedsResources)
	}
	if j.Spec.Command.Image != "" {
		needs.Features = append(needs.Features, runsContainers)
	}
	if j.Spec.Command.MPI {
		needs.Features = append(needs.Features, runsMPI)
	}
	if len(needs.Features) == 0 {
		return nil
	}
	return needs
}

// offerOf returns all that a worker has.
func offerOf(m *api.Machine) *protocol.NodeGroup {
	offer := &protocol.NodeGroup{Resources: protocol.Resources{Cores: m.Slots}, Features: slices.Clone(m.Features)}
	if m.Level >= api.LevelResources {
		offer.Memory, offer.GPUs = cmp.Or(m.Memory, plenty), m.GPUs
		offer.Features = append(offer.Features, heedsResources)
	}
	if m.Containers != "" {
		offer.Features = append(offer.Features, runsContainers)
	}
	if m.MPI {
		offer.Features = append(offer.Features, runsMPI)
	}
	return offer
}

// room returns how many processes the worker holds beside what is taken. The needs may be nil.
func (w *worker) room(needs *protocol.Needs, taken protocol.Resources) (processes int) {
	if needs == nil {
		return max(w.machine.Slots-taken.Cores, 0)
	}
	for free := w.offer.Plus(taken, -1); ; free = free.Plus(needs.Resources, -1) {
		fits, _ := needs.Fit(w.offer, free)
		if fits == 0 {
			return processes
		}
		processes++
	}
}

// outlived returns what the processes hold that an earlier epoch has started on the worker.
func (w *worker) outlived() (held protocol.Resources) {
	for _, j := range w.parts {
		if j.outlived {
			held = held.Plus(j.Each(), 1)
		}
	}
	return held
}

// busy counts the slots that have a process.
func (w *worker) busy() (slots int) {
	for _, j := range w.parts {
		slots += j.Each().Cores
	}
	return slots
}

// freeGPUs returns the lowest n that none of the worker's processes has.
func (w *worker) freeGPUs(n int) (gpus []int) {
	if n == 0 {
		return nil
	}
	taken := map[int]bool{}
	for id, j := range w.parts {
		for _, gpu := range j.Parts[id.Rank].GPUs {
			taken[gpu] = true
		}
	}
	for gpu := 0; len(gpus) < n; gpu++ {
		if !taken[gpu] {
			gpus = append(gpus, gpu)
		}
	}
	return gpus
}

// shortKey is enough of an input's key to tell it from any other, for a preference.
func shortKey(key string) string { return key[:min(len(key), 16)] }

// storedInputs returns those of a command that are large enough to be in a cache.
func storedInputs(j *api.Job) (stored []protocol.StoredInput) {
	for _, input := range j.Inputs {
		if input.Size >= api.ChunkSize {
			stored = append(stored, protocol.StoredInput{Key: shortKey(input.Key()), Bytes: input.Size})
		}
	}
	return stored
}

// describeCache tells the metascheduler what has entered and left a worker's cache.
func (s *State) describeCache(w *worker) {
	if w.told == nil || slices.Equal(w.cached, w.toldCached) {
		return
	}
	m := &protocol.Cached{Site: w.site, Added: keysOnlyIn(w.cached, w.toldCached), Dropped: keysOnlyIn(w.toldCached, w.cached)}
	w.toldCached = w.cached
	if m.Added != nil || m.Dropped != nil {
		s.tell(protocol.Operator, protocol.Meta, m)
	}
}

func keysOnlyIn(these, others []string) (keys []string) {
	for _, key := range these {
		if !slices.Contains(others, key) {
			keys = append(keys, shortKey(key))
		}
	}
	return keys
}
