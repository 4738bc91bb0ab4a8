// Package topology finds the routes between sites, and the copies that bring files
// over them. It knows nothing of the traffic.
package topology

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// A Lane is one direction of a link.
type Lane struct {
	// Bandwidth is in bytes/s.
	Bandwidth float64

	latency  protocol.Duration
	from, to string
}

// Route is the way from one site to another.
type Route struct {
	Lanes   []*Lane
	Latency protocol.Duration
}

// Map knows the routes of a wide area, and where its files are.
type Map struct {
	files    map[string]protocol.File
	up, down map[string]*Lane   // by site
	leaving  map[string][]*Lane // by domain or router
	// reached holds, for a domain, the lane by which its routes enter each place.
	reached map[string]map[string]*Lane
}

// New returns the map of t, with some files on its sites.
func New(t protocol.Topology, files ...protocol.File) *Map {
	m := &Map{
		files: map[string]protocol.File{}, up: map[string]*Lane{}, down: map[string]*Lane{},
		leaving: map[string][]*Lane{}, reached: map[string]map[string]*Lane{},
	}
	for _, file := range files {
		m.files[file.Name] = file
	}
	for _, l := range t.Uplinks {
		m.up[l.From], m.down[l.From] = lanes(l)
	}
	for _, l := range t.Links {
		there, back := lanes(l)
		m.leaving[l.From] = append(m.leaving[l.From], there)
		m.leaving[l.To] = append(m.leaving[l.To], back)
	}
	return m
}

func lanes(l protocol.Link) (there, back *Lane) {
	return &Lane{l.Bandwidth, l.Latency, l.From, l.To}, &Lane{l.Bandwidth, l.Latency, l.To, l.From}
}

// Route returns the route with the fewest links, if there is one. On ties it
// prefers the links that are listed first.
func (m *Map) Route(from, to string) (r Route, ok bool) {
	up, down := m.up[from], m.down[to]
	if up == nil || down == nil {
		return r, false
	}
	r.Lanes = []*Lane{down}
	for at := down.from; at != up.to && len(m.leaving) > 0; {
		lane := m.search(up.to)[at]
		if lane == nil {
			return Route{}, false
		}
		r.Lanes, at = append(r.Lanes, lane), lane.from
	}
	r.Lanes = append(r.Lanes, up)
	slices.Reverse(r.Lanes)
	for _, lane := range r.Lanes {
		r.Latency += lane.latency
	}
	return r, true
}

func (m *Map) search(domain string) map[string]*Lane {
	if reached := m.reached[domain]; reached != nil {
		return reached
	}
	reached := map[string]*Lane{}
	for queue := []string{domain}; len(queue) > 0; queue = queue[1:] {
		for _, lane := range m.leaving[queue[0]] {
			if reached[lane.to] == nil && lane.to != domain {
				reached[lane.to], queue = lane, append(queue, lane.to)
			}
		}
	}
	m.reached[domain] = reached
	return reached
}

// Estimate returns how long some copies take if nothing else moves: the time that
// the busiest lane needs for them. It is false if one has no route.
func (m *Map) Estimate(copies ...protocol.Copy) (longest protocol.Duration, ok bool) {
	load := map[*Lane]float64{}
	for _, c := range copies {
		route, ok := m.Route(c.From, c.To)
		if !ok {
			return 0, false
		}
		for _, lane := range route.Lanes {
			load[lane] += float64(c.Bytes)
			end := protocol.Time(route.Latency).Add(protocol.Seconds(load[lane] / lane.Bandwidth))
			longest = max(longest, end.Sub(0))
		}
	}
	return longest, true
}

// Copies returns those that bring files to a site, each from its nearest replica. A file
// that is there already, or is among the copies that have arrived, needs none. The result
// is false if a file is unknown, or cannot get there.
func (m *Map) Copies(files []string, to string, arrived []protocol.Copy) (copies []protocol.Copy, ok bool) {
	for _, name := range files {
		file := m.files[name]
		brings := func(c protocol.Copy) bool { return c.File == name && c.To == to }
		if slices.Contains(file.Replicas, to) || slices.ContainsFunc(arrived, brings) || slices.ContainsFunc(copies, brings) {
			continue
		}
		nearest, found := m.nearest(file, to)
		if !found {
			return nil, false
		}
		copies = append(copies, nearest)
	}
	return copies, true
}

// Has reports whether a file has any replica.
func (m *Map) Has(file string) bool { return len(m.files[file].Replicas) > 0 }

// nearest returns the copy that brings a file to a site soonest, from the first such
// replica. It is false if none has a route.
func (m *Map) nearest(file protocol.File, to string) (best protocol.Copy, found bool) {
	var shortest protocol.Duration
	for _, replica := range file.Replicas {
		c := protocol.Copy{File: file.Name, Bytes: file.Bytes, From: replica, To: to}
		d, ok := m.Estimate(c)
		if ok && (!found || d < shortest) {
			best, shortest, found = c, d, true
		}
	}
	return best, found
}
