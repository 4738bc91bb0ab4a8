package remote

import "github.com/gridstage/gridstage/protocol"

// Unhosted returns those of the actors that need a host, and that none would take now.
func (l *Launcher) Unhosted(actors []protocol.Address) (unhosted []protocol.Address) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Most actors are named in full, and those need no matching of patterns.
	named := map[string]bool{}
	for _, h := range l.hosts {
		for _, pattern := range h.Takes {
			named[pattern] = named[pattern] || h.silence <= maxSilence && h.Release == l.link.Release
		}
	}
	for _, a := range actors {
		if !named[string(a)] && l.remote.Has(a) && l.choose(a) == nil {
			unhosted = append(unhosted, a)
		}
	}
	return unhosted
}
