package platform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

func (g *simGrid) readCluster(e *element, domain *point) {
	p := &point{name: e.get("id"), domain: domain}
	g.define(e, p)
	g.points[cmp.Or(e.get("router_id"), e.get("prefix")+e.get("id")+"_router"+e.get("suffix"))] = p
	if g.leftOut(e) {
		return
	}
	s := g.addSite(e, p)
	s.nodes = g.count(e)
	g.read(e, e.get("bw"), &s.bandwidth)
	g.read(e, e.get("bb_bw"), &s.backbone)
	g.nameSite(s, plainName(e), domain)
	g.note(e.line, "inside a site only a node's bandwidth counts, not latencies, backbones or topologies", "")
}

// hostPools are the sites that the hosts and cabinets of one zone make: one for
// each kind of host.
type hostPools struct {
	sites  []*simSite
	byKind map[hostKind]*simSite
}

type hostKind struct {
	speed units.Speed
	cores string
}

func (g *simGrid) readHost(e *element, domain *point, pools *hostPools) {
	if g.leftOut(e) {
		g.define(e, &point{name: e.get("id"), domain: domain}) // routes may still pass through it
		return
	}
	kind := hostKind{g.speed(e), cmp.Or(e.get("core"), "1")}
	s := pools.byKind[kind]
	if s == nil {
		if pools.byKind == nil {
			pools.byKind = map[hostKind]*simSite{}
		}
		s = g.addSite(e, &point{domain: domain})
		pools.sites, pools.byKind[kind] = append(pools.sites, s), s
	}
	g.define(e, s.point)
	s.hosts = append(s.hosts, e.get("id"))
	if e.tag == "cabinet" {
		s.nodes += g.count(e)
	} else {
		s.nodes++
	}
	var bandwidth units.Bandwidth
	g.read(e, e.get("bw", "bw_in"), &bandwidth)
	s.bandwidth = narrower(s.bandwidth, bandwidth)
}

// namePools names a zone's only pool after the zone, and others after what the
// names of their hosts have in common.
func (g *simGrid) namePools(zone *element, domain *point, pools []*simSite) {
	for _, s := range pools {
		name := s.hosts[0]
		if len(pools) == 1 && isZone(zone) {
			name = plainName(zone)
		} else if len(s.hosts) > 1 {
			name = cmp.Or(sharedStem(s.hosts), name)
		}
		g.nameSite(s, name, domain)
		if len(pools) > 1 {
			g.note(s.line, "the hosts of one zone differ in speed or cores, so each kind is a site, and only KOALA spreads a job over several", s.name)
		}
	}
}

// sharedStem returns the "node" of node-1.org and node-2.org, or "".
func sharedStem(names []string) string {
	stem := func(name string) string {
		return strings.TrimRight(name[:strings.IndexAny(name+"0", "0123456789")], "-_.")
	}
	if slices.ContainsFunc(names, func(name string) bool { return stem(name) != stem(names[0]) }) {
		return ""
	}
	return stem(names[0])
}

func (g *simGrid) addSite(e *element, p *point) *simSite {
	p.site = &simSite{point: p, line: e.line, speed: g.speed(e)}
	g.sites = append(g.sites, p.site)
	return p.site
}

// nameSite names a site. One outside any domain is a domain of its own, and the
// first that wants the name of its domain may share it.
func (g *simGrid) nameSite(s *simSite, name string, domain *point) {
	if domain != nil && domain.name == name && !domain.nameShared {
		s.name, domain.nameShared = name, true
	} else {
		s.name = g.names.Name(name)
	}
	s.domain = cmp.Or(domain, s.point)
}

// leftOut reports whether a host is one that runs no job. It notes what we ignore
// of the other hosts.
func (g *simGrid) leftOut(e *element) bool {
	role := ""
	for _, child := range e.children {
		switch {
		case child.tag != "prop":
			g.note(child.line, "ignored", "<"+child.tag+">")
		case child.get("id") == "role":
			role = child.get("value")
		default:
			g.note(child.line, "ignored", "the property "+child.get("id"))
		}
	}
	if role == "master" || role == "storage" || e.get("id") == "master_host" {
		g.note(e.line, "left out, as Batsim runs no job on its master and storage hosts", e.get("id"))
		return true
	}
	if isZero(g.firstSpeed(e)) {
		g.note(e.line, "left out, as a host with a speed of 0 can run no job", e.get("id"))
		return true
	}
	if cmp.Or(e.get("core"), "1") != "1" {
		g.note(e.line, "a host is one node with the speed of one core, whatever its cores", e.get("id"))
	}
	g.noteIgnored(e, "availability", "availability_file", "speed_file", "state", "state_file", "coordinates", "limiter_link")
	return false
}

// speed returns the speed of a host, which is 0 after a fault.
func (g *simGrid) speed(e *element) (speed units.Speed) {
	g.read(e, g.firstSpeed(e), &speed)
	return speed
}

// firstSpeed returns the speed of the power state in which a host begins, as it is written.
func (g *simGrid) firstSpeed(e *element) string {
	states := strings.Split(g.need(e, "speed", "power"), ",")
	written := cmp.Or(e.get("pstate"), "0")
	// The DTD's own default is 0.0.
	state, err := strconv.Atoi(strings.TrimSuffix(written, ".0"))
	if err != nil || state < 0 || state >= len(states) || states[state] == "" {
		g.fail(e, "<%s> %.80q has no speed for the power state %.20q", e.tag, e.get("id"), written)
		return ""
	}
	if len(states) > 1 {
		g.note(e.line, "a host stays in the power state in which it begins", "")
	}
	return states[state]
}

// isZero reports whether a speed is written as 0, with any unit.
func isZero(speed string) bool {
	var flop units.Flop
	return flop.UnmarshalText([]byte(speed)) == nil && flop == 0
}

// count returns how many hosts a radical such as 1-29,58-60 names.
func (g *simGrid) count(e *element) int {
	hosts, err := units.ParseNodes(g.need(e, "radical"))
	if err != nil || hosts.Len() < 1 || hosts.Len() > units.MaxNodes {
		g.fail(e, "the radical %.80q must name from 1 to %d hosts, as 1-29,58,60 does", e.get("radical"), units.MaxNodes)
		return 0
	}
	return hosts.Len()
}
