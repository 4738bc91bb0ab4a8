package platform

import (
	"cmp"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
)

// A point is what a route can end at: a site, a router, or a whole domain.
type point struct {
	name string
	// domain is nil for a router between domains. That of a domain is itself.
	domain *point
	site   *simSite
	// routes lead to other points of the same domain.
	routes []simLink

	// exit is where the first route out of a domain begins.
	exit *point
	// nameShared is set for a domain once a site of it has its name.
	nameShared bool
}

// A channel is a link, or several in a row. Its bandwidth is 0 if nothing limits it.
type channel struct {
	bandwidth units.Bandwidth
	latency   latency
}

func (c channel) then(next channel) channel {
	return channel{narrower(c.bandwidth, next.bandwidth), min(c.latency+next.latency, latency(units.MaxDuration))}
}

func narrower(a, b units.Bandwidth) units.Bandwidth { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// A simLink is a route as one link.
type simLink struct {
	channel
	from, to *point
	line     int
}

func (g *simGrid) readLink(e *element) {
	var c channel
	first, _, _ := strings.Cut(g.need(e, "bandwidth"), ",") // wifi has several
	g.read(e, first, &c.bandwidth)
	g.read(e, e.get("latency"), &c.latency)
	g.links[g.need(e, "id")] = c
	g.noteIgnored(e, "bandwidth_file", "latency_file", "state", "state_file")
	if strings.EqualFold(e.get("sharing_policy"), "FATPIPE") {
		g.note(e.line, "FATPIPE links are shared like any other", e.get("id"))
	}
}

// defineZone lets a route name a zone and no gateway. A zone may have the id of
// something in it.
func (g *simGrid) defineZone(e *element, domain *point, sites []*simSite) {
	p := &point{name: plainName(e), domain: domain}
	if len(sites) == 1 {
		p = sites[0].point
	}
	g.points[e.get("id")] = cmp.Or(g.points[e.get("id")], p)
}

// connect gives each site its uplink, and returns the links between domains.
func (g *simGrid) connect() []simLink {
	var wide []simLink
	joined := map[[2]*point]bool{}
	for _, written := range g.routes {
		e := written.element
		route := g.readRoute(e)
		from, to := route.from, route.to
		if g.err != nil {
			return nil
		}
		if written.relayed {
			src, dst := e.get("src"), e.get("dst")
			g.relays[src] = append(g.relays[src], hop{dst, route.bandwidth})
			g.relays[dst] = append(g.relays[dst], hop{src, route.bandwidth})
		}
		outerFrom, outerTo := cmp.Or(from.domain, from), cmp.Or(to.domain, to)
		switch {
		case from == to:
			// A route from a host to itself says nothing about its site.
			if from.site != nil && (e.tag == "host_link" || e.get("src") != e.get("dst")) {
				from.site.bandwidth = narrower(from.site.bandwidth, route.bandwidth)
			}
		case outerFrom == outerTo:
			from.routes = append(from.routes, route)
			to.routes = append(to.routes, simLink{channel: route.channel, from: to, to: from})
		case !joined[[2]*point{outerFrom, outerTo}]:
			joined[[2]*point{outerFrom, outerTo}], joined[[2]*point{outerTo, outerFrom}] = true, true
			outerFrom.exit, outerTo.exit = cmp.Or(outerFrom.exit, from), cmp.Or(outerTo.exit, to)
			route.from, route.to = outerFrom, outerTo
			wide = append(wide, route)
		}
	}
	for _, s := range g.sites {
		s.bandwidth = narrower(s.bandwidth, g.narrowestRelay(s.hosts))
	}
	g.noteAsymmetry()
	g.findUplinks()
	return g.checkWideArea(wide)
}

// noteAsymmetry names the routes whose way back is another, since our links have no direction.
func (g *simGrid) noteAsymmetry() {
	var oneWay []*element
	channels := map[[2]string]channel{}
	for _, written := range g.routes {
		e := written.element
		if strings.EqualFold(e.get("symmetrical"), "no") {
			oneWay = append(oneWay, e)
			channels[[2]string{e.get("src"), e.get("dst")}] = g.readRoute(e).channel
		}
	}
	for _, e := range oneWay {
		src, dst := e.get("src"), e.get("dst")
		if channels[[2]string{src, dst}] != channels[[2]string{dst, src}] {
			g.note(e.line, "the first route between two ends serves both directions, though these are not symmetrical", src+" to "+dst)
		}
	}
}

// A zoneRoute is a route as the file has it.
type zoneRoute struct {
	element *element
	// relayed is set if the route may be one of several on a path.
	relayed bool
}

// relays reports whether SimGrid joins a zone's routes into longer paths.
func relays(zone *element) bool {
	routing := strings.ToLower(zone.get("routing"))
	return routing == "floyd" || strings.HasPrefix(routing, "dijkstra")
}

// A hop is a route from some host or router to the next.
type hop struct {
	to        string
	bandwidth units.Bandwidth
}

// narrowestRelay returns the least bandwidth on the shortest paths from the first of
// some hosts to the others, or 0 if there is no such path.
func (g *simGrid) narrowestRelay(hosts []string) (narrowest units.Bandwidth) {
	if len(hosts) < 2 {
		return 0
	}
	paths := map[string]units.Bandwidth{hosts[0]: 0}
	for queue := []string{hosts[0]}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g.relays[queue[0]] {
			if _, reached := paths[next.to]; !reached {
				paths[next.to] = narrower(paths[queue[0]], next.bandwidth)
				queue = append(queue, next.to)
			}
		}
	}
	for _, host := range hosts {
		narrowest = narrower(narrowest, paths[host])
	}
	return narrowest
}

func (g *simGrid) readRoute(e *element) simLink {
	if e.tag == "host_link" {
		host := g.end(e, "id", "")
		return simLink{channel: g.link(e, g.need(e, "up")), from: host, to: host}
	}
	route := simLink{from: g.end(e, "src", "gw_src"), to: g.end(e, "dst", "gw_dst"), line: e.line}
	for _, part := range e.children {
		if part.tag == "link_ctn" {
			route.channel = route.then(g.link(part, g.need(part, "id")))
		}
	}
	return route
}

// end returns the gateway at one end of a route, or else the end itself: a
// gateway may be one of a cluster's hosts, which we do not list.
func (g *simGrid) end(e *element, end, gateway string) *point {
	id := g.need(e, end)
	p := g.points[id]
	if e.get(gateway) != "" {
		p = cmp.Or(g.points[e.get(gateway)], p)
	}
	if p == nil {
		g.fail(e, "<%s> names %.80q, which is no zone, cluster, host or router", e.tag, id)
	}
	return p
}

func (g *simGrid) link(e *element, id string) channel {
	if c, ok := g.links[id]; ok {
		return c
	}
	// SimGrid names the directions of a link, and the links that it makes for a
	// cluster, which the site already stands for.
	if c, ok := g.links[strings.TrimSuffix(strings.TrimSuffix(id, "_UP"), "_DOWN")]; ok {
		return c
	}
	cluster, _, _ := strings.Cut(strings.TrimSuffix(id, "_backbone"), "_link_")
	if cluster == id || g.points[cluster] == nil {
		g.fail(e, "there is no link %.80q", id)
	}
	return channel{}
}

// findUplinks follows the fewest routes from each domain's exit to its sites.
func (g *simGrid) findUplinks() {
	paths := map[*point]channel{}
	for _, s := range g.sites {
		exit := s.domain.exit
		if _, done := paths[exit]; exit != nil && !done {
			paths[exit] = channel{}
			for queue := []*point{exit}; len(queue) > 0; queue = queue[1:] {
				for _, route := range queue[0].routes {
					if _, reached := paths[route.to]; !reached {
						paths[route.to], queue = paths[route.from].then(route.channel), append(queue, route.to)
					}
				}
			}
		}
		s.uplink = paths[s.point].then(channel{bandwidth: s.backbone})
	}
}

// checkWideArea returns the links that domains can reach, with their routers
// named, or none unless they join all domains.
func (g *simGrid) checkWideArea(links []simLink) (kept []simLink) {
	if g.err != nil {
		return nil
	}
	neighbours := map[*point][]*point{}
	for _, l := range links {
		neighbours[l.from], neighbours[l.to] = append(neighbours[l.from], l.to), append(neighbours[l.to], l.from)
	}
	reached, domains := map[*point]bool{}, 0
	for _, p := range reach(g.sites[0].domain, neighbours) {
		reached[p] = true
		if p.domain == nil {
			p.name = g.names.Name(p.name + "-router")
		} else {
			domains++
		}
	}
	for _, s := range g.sites {
		if !reached[s.domain] {
			g.note(s.line, "routes do not join all domains, so they meet in a core that has no limit", "")
			return nil
		}
	}
	for _, l := range links {
		if reached[l.from] && domains > 1 {
			kept = append(kept, l)
		}
	}
	if kept != nil {
		g.note(kept[0].line, "each route becomes one link, with its least bandwidth and its whole latency; routes that share a link do not compete", "")
	}
	return kept
}
