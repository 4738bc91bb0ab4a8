package platform

import (
	"cmp"
	"encoding"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/protocol"
)

// simGrid turns a platform of SimGrid into one of ours. A cluster becomes a site,
// and so do the equal hosts of a zone. Each outermost zone becomes a domain.
type simGrid struct {
	file string
	// err is the first fault. Reading goes on after it, with zero values.
	err error

	sites  []*simSite
	names  Namer
	points map[string]*point
	links  map[string]channel
	// routes are read last, when all that they name is known.
	routes []zoneRoute
	// relays holds the routes of the zones in which a path may take several, by the
	// ids at their ends.
	relays map[string][]hop
	notes  []*note
}

// A simSite is a site in the making.
type simSite struct {
	*point
	line  int
	nodes int
	speed units.Speed
	// bandwidth is that of a node's link, and backbone that of what all share.
	bandwidth, backbone units.Bandwidth
	uplink              channel
	// hosts holds their ids, unless the site is a cluster.
	hosts []string
}

// A note says one thing about some parts of the file.
type note struct {
	text  string
	line  int
	parts []string
}

func readSimGrid(path string) (*yamldoc.Node, []string, error) {
	text, err := textfile.ReadAll(path, maxXMLBytes)
	if err != nil {
		return nil, nil, err
	}
	return parseSimGrid(textfile.Name(path), text)
}

func parseSimGrid(file string, text []byte) (n *yamldoc.Node, notes []string, err error) {
	root, err := parseXML(file, text)
	if err != nil {
		return nil, nil, err
	}
	g := &simGrid{file: file, names: NewNamer(), points: map[string]*point{}, links: map[string]channel{}, relays: map[string][]hop{}}
	version, _ := strconv.ParseFloat(root.get("version"), 64) // what is no number gives 0
	if version < 3 || version >= 5 {
		g.fail(root, "we read SimGrid platforms of versions 3 to 4.1, not %.20q; simgrid_update_xml converts older ones", root.get("version"))
	}
	g.readZone(root, nil, true)
	if len(g.sites) == 0 {
		g.fail(root, "the platform has no host that computes")
	}
	links := g.connect()
	if g.err != nil {
		return nil, nil, g.err
	}
	for _, n := range g.notes {
		notes = append(notes, fmt.Sprintf("%s:%d: %s", file, n.line, strings.TrimSuffix(n.text+": "+badinput.List(n.parts), ": ")))
	}
	return g.document(root, links), notes, nil
}

func (g *simGrid) fail(e *element, format string, args ...any) {
	if g.err == nil {
		g.err = badinput.Errorf(g.file, e.line, format, args...)
	}
}

// note adds a part, which may be "", to what is said with a text.
func (g *simGrid) note(line int, text, part string) {
	const partsCompared = 100
	i := slices.IndexFunc(g.notes, func(n *note) bool { return n.text == text })
	if i < 0 {
		i, g.notes = len(g.notes), append(g.notes, &note{text: text, line: line})
	}
	n := g.notes[i]
	if part != "" && !slices.Contains(n.parts[:min(len(n.parts), partsCompared)], part) {
		n.parts = append(n.parts, part)
	}
}

// noteIgnored names those of some attributes that an element has.
func (g *simGrid) noteIgnored(e *element, attributes ...string) {
	for _, name := range attributes {
		if e.get(name) != "" {
			g.note(e.line, "ignored", "the attribute "+name)
		}
	}
}

func isZone(e *element) bool { return e.tag == "zone" || e.tag == "as" }

func computes(e *element) bool {
	return slices.Contains([]string{"cluster", "cabinet", "host", "peer"}, e.tag) || isZone(e) && slices.ContainsFunc(e.children, computes)
}

// readZone reads what a zone holds. Domain is nil outside any. The zones in the
// outermost are domains, and a zone that has all the hosts counts as outermost too.
func (g *simGrid) readZone(zone *element, domain *point, outermost bool) {
	computing := 0
	for _, e := range zone.children {
		if computes(e) {
			computing++
		}
	}
	var pools hostPools
	for _, e := range zone.children {
		switch e.tag {
		case "zone", "as":
			inner, wraps := domain, outermost && computing == 1 && computes(e)
			if outermost && !wraps && computes(e) {
				inner = &point{name: g.names.Name(plainName(e))}
				inner.domain = inner
			}
			first := len(g.sites)
			g.readZone(e, inner, wraps)
			g.defineZone(e, inner, g.sites[first:])
		case "cluster":
			g.readCluster(e, domain)
		case "host", "peer", "cabinet":
			g.readHost(e, domain, &pools)
		case "router":
			g.define(e, &point{name: e.get("id"), domain: domain})
		case "link", "backbone":
			g.readLink(e)
		case "route", "zoneroute", "asroute", "host_link":
			g.routes = append(g.routes, zoneRoute{e, relays(zone)})
		case "include":
			g.fail(e, "<include> is not followed; put the content of %.80q in its place", e.get("file"))
		default:
			g.note(e.line, "ignored", "<"+e.tag+">")
		}
	}
	g.namePools(zone, domain, pools.sites)
}

// plainName returns an id without SimGrid's AS_, and without its hosts' suffix.
func plainName(e *element) string {
	return cmp.Or(strings.TrimSuffix(strings.TrimPrefix(e.get("id"), "AS_"), e.get("suffix")), e.get("id"))
}

func (g *simGrid) define(e *element, p *point) {
	id := g.need(e, "id")
	if e.tag == "cabinet" {
		// SimGrid gives a cabinet's id to nothing, so several may have the same.
		g.points[id] = cmp.Or(g.points[id], p)
		return
	}
	if g.points[id] != nil {
		g.fail(e, "the id %.80q is used twice", id)
	}
	g.points[id] = p
}

func (g *simGrid) need(e *element, names ...string) string {
	value := e.get(names...)
	if value == "" {
		g.fail(e, "<%s> needs the attribute %s", e.tag, names[0])
	}
	return value
}

// read parses the value of an attribute, unless that is empty.
func (g *simGrid) read(e *element, value string, target encoding.TextUnmarshaler) {
	if value == "" {
		return
	}
	if err := target.UnmarshalText([]byte(value)); err != nil {
		g.fail(e, "<%s> %.80q: %v", e.tag, e.get("id"), err)
	}
}

func (g *simGrid) document(root *element, links []simLink) *yamldoc.Node {
	// mapping leaves out the values that are zero, and so to the defaults.
	mapping := func(line int, pairs ...any) *yamldoc.Node {
		n := &yamldoc.Node{Kind: yamldoc.Mapping, File: g.file, Line: line}
		for pair := range slices.Chunk(pairs, 2) {
			text := fmt.Sprint(pair[1])
			if text != "0" || pair[1] == "0" {
				n.Keys = append(n.Keys, &yamldoc.Node{Kind: yamldoc.Scalar, Text: fmt.Sprint(pair[0]), File: g.file, Line: line})
				n.Items = append(n.Items, &yamldoc.Node{Kind: yamldoc.Scalar, Text: text, File: g.file, Line: line})
			}
		}
		return n
	}
	sites := &yamldoc.Node{Kind: yamldoc.List, File: g.file, Line: root.line}
	for _, s := range g.sites {
		sites.Items = append(sites.Items, mapping(s.line, "name", s.name, "nodes", s.nodes, "speed", s.speed, "domain", s.domain.name,
			"bandwidth", s.bandwidth, "uplink", s.uplink.bandwidth, "latency", s.uplink.latency))
	}
	wide := &yamldoc.Node{Kind: yamldoc.List, File: g.file, Line: root.line}
	for _, l := range links {
		wide.Items = append(wide.Items, mapping(l.line, "from", l.from.name, "to", l.to.name, "bandwidth", l.bandwidth, "latency", l.latency))
	}
	n := mapping(root.line)
	n.Keys, n.Items = []*yamldoc.Node{yamldoc.From(g.file, "sites"), yamldoc.From(g.file, "links")}, []*yamldoc.Node{sites, wide}
	return n
}

// latency is a protocol.Duration that can be read like the other quantities.
type latency protocol.Duration

func (l *latency) UnmarshalText(text []byte) error {
	d, err := units.ParseDuration(string(text))
	*l = latency(d)
	return err
}

func (l latency) String() string { return string(protocol.Duration(l).AppendSeconds(nil)) }
