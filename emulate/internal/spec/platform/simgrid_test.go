package platform

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
)

func xmlOf(body string) string {
	return "<?xml version='1.0' encoding='ISO-8859-1'?>\n<!DOCTYPE platform SYSTEM \"simgrid.dtd\">\n<platform version=\"4.1\">\n" + body + "\n</platform>\n"
}

// describe gives "name@domain nodes speed bandwidth uplink latency" for each site,
// and "from-to bandwidth latency" for each link, in Gflop/s and MB/s.
func describe(p *Platform) string {
	var parts []string
	for _, s := range p.Sites {
		parts = append(parts, fmt.Sprintf("%s@%s %d %g %g %g %v", s.Name, s.Domain, s.Nodes, s.Speed/1e9, s.Bandwidth/1e6, s.Uplink/1e6, s.Latency))
	}
	for _, l := range p.Links {
		parts = append(parts, fmt.Sprintf("%s-%s %g %v", l.From, l.To, l.Bandwidth/1e6, l.Latency))
	}
	return strings.Join(parts, ", ")
}

var asymmetric = xmlOf(`<zone id="w" routing="Full"><cluster id="a" radical="1-2" speed="1Gf"/><cluster id="b" radical="1-2" speed="1Gf" limiter_link="1MBps"/>
	<link id="fast" bandwidth="1GBps"/><link id="slow" bandwidth="1MBps" bandwidth_file="x.profile" state_file="y.profile"/>
	<zoneRoute src="a" dst="b" symmetrical="NO"><link_ctn id="fast"/></zoneRoute><zoneRoute src="b" dst="a" symmetrical="NO"><link_ctn id="slow"/></zoneRoute></zone>`)

var simGridFiles = []struct{ name, text, want, note string }{
	{
		"cluster", xmlOf(`<cluster id="AS_c.org" suffix=".org" radical="1-3, 7,9-10" speed="1Gf,2Gf" pstate="1" core="8" bw="1Gbps" bb_bw="2.5GBps"/>`),
		"c@c 6 2 125 2500 0s", "f.xml:4: a host is one node with the speed of one core, whatever its cores: AS_c.org",
	},
	{
		"version 3", `<platform version="3"><AS id="AS0"><host id="a" power="2E9"/><host id="b" power="2000000000"/>
			<link id="l" bandwidth="1E7" latency="0.001"/><link id="self" bandwidth="1"/>
			<route src="a" dst="a"><link_ctn id="self"/></route><route src="a" dst="b"><link_ctn id="l"/></route></AS></platform>`,
		"AS0@AS0 2 2 10 1250 0s", "",
	},
	{
		"hosts that differ", xmlOf(`<zone id="z"><host id="n-1" speed="1Gf"/><host id="big one" speed="3Gf"><disk id="d"/></host><host id="n-2" speed="1Gf"/>
			<host id="master_host" speed="1f"/><host id="pfs" speed="0"><prop id="role" value="storage"/></host>
			<link id="l" bandwidth="80Mbps" latency="1ms"/><link id="m" bandwidth="20MBps" latency="2ms"/>
			<route src="n-1" dst="master_host"><link_ctn id="l"/><link_ctn id="m"/></route><route src="master_host" dst="big one"><link_ctn id="m"/></route></zone>`),
		"n@n 2 1 125 1250 0s, big-one@big-one 1 3 125 1250 0s, n-master_host-router 10 0.003s, master_host-router-big-one 20 0.002s",
		"Batsim runs no job on its master and storage hosts: master_host, pfs",
	},
	{
		"cabinets", xmlOf(`<zone id="rack" routing="Cluster"><cabinet id="c1" radical="0-9" speed="1Gf" bw="50MBps"/><cabinet id="c2" radical="10-14" speed="1Gf" bw="60MBps"/>
			<host id="h" speed="1Gf"/><link id="l" bandwidth="40MBps"/><host_link id="h" up="l_UP" down="l_DOWN"/><backbone id="b" bandwidth="1GBps"/></zone>`),
		"rack@rack 16 1 40 1250 0s", "",
	},
	{
		"nested zones", xmlOf(`<config/><zone id="world">
			<zone id="AS_lyon"><zone id="room"><cluster id="lyon" prefix="n" radical="1-2" speed="1Gf"/><router id="switch"/>
					<link id="a" bandwidth="30MBps" latency="1ms"/><zoneRoute src="lyon" dst="switch" gw_src="nlyon_router"><link_ctn id="a"/></zoneRoute></zone>
				<router id="gate"/><link id="b" bandwidth="40MBps" latency="2ms"/><zoneRoute src="room" dst="gate" gw_src="switch"><link_ctn id="b"/></zoneRoute></zone>
			<zone id="nice"><cluster id="meta" radical="1" speed="1Gf" router_id="out"/></zone>
			<link id="wan" bandwidth="1GiBps" latency="5ms"/>
			<zoneRoute src="AS_lyon" dst="nice" gw_src="gate" gw_dst="out"><link_ctn id="wan"/><link_ctn id="meta_backbone"/></zoneRoute></zone>`),
		"lyon@lyon 2 1 125 30 0.003s, meta-2@nice 1 1 125 1250 0s, lyon-nice 1073.741824 0.005s", "f.xml:4: ignored: <config>",
	},
	{
		"hosts around a router", xmlOf(`<zone id="lab" routing="Floyd"><host id="n1" speed="1Gf"/><host id="n2" speed="1Gf"/><router id="switch"/><router id="far"/>
			<link id="l1" bandwidth="2MBps"/><link id="l2" bandwidth="1MBps"/><link id="l3" bandwidth="1kBps"/><route src="far" dst="switch"><link_ctn id="l3"/></route>
			<route src="n1" dst="switch"><link_ctn id="l1"/></route><route src="n2" dst="switch"><link_ctn id="l2"/></route></zone>`),
		"lab@lab 2 1 1 1250 0s", "",
	},
	{"one route for each direction", asymmetric, "a@a 2 1 125 1250 0s, b@b 2 1 125 1250 0s, a-b 1000 0s", "though these are not symmetrical: a to b, b to a"},
	{"profiles of a link", asymmetric, "a@a 2 1 125 1250 0s, b@b 2 1 125 1250 0s, a-b 1000 0s", "the attribute limiter_link, the attribute bandwidth_file, the attribute state_file"},
	{
		"cabinets with one id", xmlOf(`<zone id="all"><zone id="east"><cabinet id="rack" speed="1Gf" radical="1-4"/></zone>
			<zone id="west"><cabinet id="rack" speed="1Gf" radical="1-4"/></zone></zone>`),
		"east@east 4 1 125 1250 0s, west@west 4 1 125 1250 0s", "",
	},
	{
		"a host of no speed", xmlOf(`<zone id="all"><zone id="control"><host id="scheduler" speed="0Gf"/></zone><cluster id="compute" radical="1-8" speed="100Gf"/></zone>`),
		"compute@compute 8 100 125 1250 0s", "a host with a speed of 0 can run no job: scheduler",
	},
	{"the DTD's power state", xmlOf(`<zone id="lab"><host id="n1" speed="1Gf" pstate="0.0"/><host id="n2" speed="1Gf"/></zone>`), "lab@lab 2 1 125 1250 0s", ""},
	{
		"no routes", xmlOf(`<zone id="p2p" routing="Vivaldi"><peer id="a" speed="1Gf" bw_in="1MBps"/><peer id="b" speed="2Gf"/></zone>`),
		"a@a 1 1 1 1250 0s, b@b 1 2 125 1250 0s", "routes do not join all domains",
	},
}

func TestSimGrid(t *testing.T) {
	for _, c := range simGridFiles {
		n, notes, err := parseSimGrid("f.xml", []byte(c.text))
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		p, err := Decode(n)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if got := describe(p); got != c.want || !strings.Contains(strings.Join(notes, "\n"), c.note) {
			t.Errorf("%s:\n got %s\nwant %s\nnotes %q", c.name, got, c.want, notes)
		}
	}
}

func mustFail(t *testing.T, n *yamldoc.Node, err error, want string) {
	t.Helper()
	if err == nil {
		_, err = Decode(n)
	}
	if !badinput.Is(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want bad input with %q", err, want)
	}
}

func TestSimGridFaults(t *testing.T) {
	const host = `<host id="h" speed="1Gf"/>` + "\n"
	for want, text := range map[string]string{
		"no SimGrid platform":                        "<html/>",
		"versions 3 to 4.1, not \"2\"":               `<platform version="2"/>`,
		"f.xml:6: this is not valid XML":             xmlOf(host + "<zone>"),
		"f.xml:3: the platform has no host":          xmlOf(`<zone id="z"/>`),
		"f.xml:5: the id \"h\" is used twice":        xmlOf(host + host),
		"f.xml:4: <host> needs the attribute speed":  xmlOf(`<host id="h"/>`),
		`f.xml:4: <host> "h": "1GHz" is not a speed`: xmlOf(`<host id="h" speed="1GHz"/>`),
		"no speed for the power state \"2\"":         xmlOf(`<host id="h" speed="1f,2f" pstate="2"/>`),
		"the radical \"9-1\" must name":              xmlOf(`<cluster id="c" radical="9-1" speed="1f"/>`),
		"from 1 to 100000000 hosts":                  xmlOf(`<cluster id="c" radical="0-4000000000" speed="1f"/>`),
		"f.xml:4: site \"c\" has 120000000 nodes":    xmlOf(`<zone id="c"><cabinet id="a" radical="1-60000000" speed="1f"/>` + "\n" + `<cabinet id="b" radical="1-60000000" speed="1f"/></zone>`),
		"f.xml:5: there is no link \"l\"":            xmlOf(host + `<route src="h" dst="h"><link_ctn id="l"/></route>`),
		"f.xml:5: <route> names \"g\"":               xmlOf(host + `<route src="h" dst="g"/>`),
		"<include> is not followed":                  xmlOf(`<include file="more.xml"/>`),
		"invalid character entity &more;":            `<!DOCTYPE platform [<!ENTITY more SYSTEM "more.xml">]><platform version="4">&more;</platform>`,
		"nested 64 deep":                             xmlOf(strings.Repeat("<zone>", 100_000)),
	} {
		n, _, err := parseSimGrid("f.xml", []byte(text))
		mustFail(t, n, err, want)
	}
}

// Any text is bad input, or else a platform that only its size can make invalid.
func FuzzSimGrid(f *testing.F) {
	for _, c := range simGridFiles {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, _, err := parseSimGrid("f.xml", []byte(text))
		if err != nil {
			if !badinput.Is(err) {
				t.Fatalf("%v is not bad input", err)
			}
			return
		}
		if _, err := Decode(n); err != nil && !strings.Contains(err.Error(), "nodes; give it from") {
			t.Fatal(err)
		}
	})
}
