package state

import (
	"maps"
	"slices"

	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/protocol"
)

// What the actors are told of real sites and their workers.

// leaseSlack is how far, in wall-clock time, the end of a worker's life may move
// before the actors hear of it. Virtual time need not keep step with the wall clock.
const leaseSlack = protocol.Second

// spawnSite creates the actors of a real site, unless this epoch has them.
func (s *State) spawnSite(name string) {
	if _, exists := s.epoch.sites[name]; exists {
		return
	}
	s.epoch.sites[name] = compile.RealInfo(name, 0)
	for _, member := range s.plan.RealCast(name, s.pastUsage(name)...) {
		s.spawn(member.Address, member.Config)
	}
}

// describeWorker tells a worker's site of it, if anything has changed.
func (s *State) describeWorker(w *worker) {
	e := s.epoch
	if w.told == nil && !w.present() || w.told != nil && w.told.Gone {
		return
	}
	now := &protocol.WorkerChanged{Host: w.machine.Host, Unavailable: s.whyUnavailable(w, s.now), Gone: w.gone}
	if w.told == nil {
		now.Nodes = s.numberSlots(w)
	} else {
		now.Nodes = w.told.Nodes
	}
	outlived := w.outlived()
	left := w.offer.Plus(outlived, -1)
	now.Occupied = now.Nodes.Lowest(outlived.Cores)
	now.ID, now.Memory, now.GPUs, now.Features = w.traceID(), max(left.Memory, 0), max(left.GPUs, 0), w.offer.Features
	if w.expires != 0 && now.Unavailable == "" {
		now.Until = e.instant.Add(e.virtual(protocol.Duration(max(w.expires-s.now, 1))))
	}
	if w.told != nil && e.isAsTold(now, w.told) {
		return
	}
	w.told = now
	s.tell(protocol.Workers, protocol.SiteAddress(w.site), now)
	if w.gone {
		maps.DeleteFunc(e.slots, func(_ int, owner *worker) bool { return owner == w })
	}
}

func (e *epoch) isAsTold(now, told *protocol.WorkerChanged) bool {
	drift := max(now.Until.Sub(told.Until), told.Until.Sub(now.Until))
	return now.Unavailable == told.Unavailable && now.Gone == told.Gone && slices.Equal(now.Occupied, told.Occupied) &&
		now.Memory == told.Memory && now.GPUs == told.GPUs &&
		(now.Until == 0) == (told.Until == 0) && drift <= e.virtual(leaseSlack)
}

// numberSlots makes nodes of a worker's slots. The first worker of a site creates it.
func (s *State) numberSlots(w *worker) protocol.NodeSet {
	e := s.epoch
	s.spawnSite(w.site)
	nodes := protocol.NodeRange(e.nextNode, w.machine.Slots)
	for range w.machine.Slots {
		e.slots[e.nextNode] = w
		e.nextNode++
	}
	return nodes
}

// realSites returns those that have workers, by name. A worker counts until it is
// given up, so that a moment's silence does not cost a study a class.
func (s *State) realSites() map[string]protocol.SiteInfo {
	sites := map[string]protocol.SiteInfo{}
	for _, w := range s.workers.list {
		if !w.present() {
			continue
		}
		before, seen := sites[w.site]
		site := compile.RealInfo(w.site, before.Nodes+w.machine.Slots)
		site.Fingerprint = w.fingerprint()
		if seen && site.Fingerprint != before.Fingerprint {
			site.Fingerprint = "mixed at " + w.site
		}
		sites[w.site] = site
	}
	return sites
}

// describeSites tells the grid schedulers and the classifiers of the real sites that
// have come, changed or gone.
func (s *State) describeSites() {
	e := s.epoch
	if !e.sitesChanged {
		return
	}
	e.sitesChanged = false
	present := s.realSites()
	for _, name := range slices.Sorted(maps.Keys(e.sites)) {
		site, hasWorkers := present[name]
		if hasWorkers {
			delete(s.studies.expected, name)
		} else {
			site = compile.RealInfo(name, 0)
		}
		if site != e.sites[name] {
			e.sites[name] = site
			joined := &protocol.SiteJoined{Site: site}
			s.tell(protocol.Operator, protocol.Meta, joined)
			s.tell(protocol.Operator, protocol.Koala, joined)
		}
	}
	s.describeSitesToClassifiers()
}

// workersOf returns the worker of each process that has that many of the nodes, or nil
// if one of them takes no jobs.
func (s *State) workersOf(nodes protocol.NodeSet, cores int) (workers []*worker) {
	count := 0
	for _, span := range nodes {
		for node := span[0]; node <= span[1]; node++ {
			w := s.epoch.slots[node]
			if w == nil || s.whyUnavailable(w, s.now) != "" {
				return nil
			}
			if count%cores == 0 {
				workers = append(workers, w)
			}
			count++
		}
	}
	return workers
}
