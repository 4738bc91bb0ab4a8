package busserver

import (
	"runtime"
	"runtime/metrics"
	"sync"
)

// JetStream holds the blocks that it has read by weak pointers, and pools their
// buffers once those are collected. The collector counts such a buffer as live
// for two more cycles, and lets the heap grow to twice what is live. So a pass over
// the store, such as a prune's, would take as much memory as the store has data.

// heapSlack is the growth that is not worth a collection: four blocks.
const heapSlack = 32 << 20

// boundHeap has the process drop those buffers whenever its live heap has doubled.
var boundHeap = sync.OnceFunc(func() { afterCollection(checkHeap, 0) })

// checkHeap is given the least that was live since the buffers were last dropped.
func checkHeap(floor uint64) {
	if liveHeap() > 2*floor+heapSlack {
		runtime.GC()
		runtime.GC()
		runtime.GC()
		floor = liveHeap()
	}
	afterCollection(checkHeap, min(floor, liveHeap()))
}

// afterCollection calls f in a goroutine of its own, since the cleanups that pool
// the buffers would else wait for it.
func afterCollection(f func(uint64), arg uint64) {
	runtime.AddCleanup(new(*byte), func(arg uint64) { go f(arg) }, arg)
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
