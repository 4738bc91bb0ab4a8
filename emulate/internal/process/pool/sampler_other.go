//go:build !linux || race

package pool

func stopSampler() {}
