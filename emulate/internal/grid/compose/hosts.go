package compose

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/process/remote"
	"github.com/gridstage/gridstage/emulate/internal/spec/compile"
	"github.com/gridstage/gridstage/emulate/internal/spec/scenario"
	"github.com/gridstage/gridstage/protocol"
)

// The values of Options.Containers that are no number.
const (
	PerDomain = "domain"
	PerActor  = "actor"
)

// A host is a service that runs `gridstage host` for some actors.
type host struct {
	Service string
	Takes   []string
}

// Lists returns what the host takes as values of --remote. Linux refuses an argument of over 128 KiB.
func (h host) Lists() (lists []string) {
	for some := range slices.Chunk(h.Takes, 500) {
		lists = append(lists, strings.Join(some, ","))
	}
	return lists
}

// hosts divides a cast, and the actors that it will spawn, among services. Sources stay
// beside the clock, which reads their files.
func hosts(s *scenario.Scenario, cast []compile.Member, containers string) ([]host, error) {
	var actors []string
	for _, m := range cast {
		if m.Address != protocol.SourceAddress(m.Address.Name()) {
			actors = append(actors, string(m.Address))
		}
	}
	runners := host{"runners", []string{remote.Spawned}}
	switch containers {
	case PerActor:
		var all []host
		for _, actor := range actors {
			all = append(all, host{actor, []string{actor}})
		}
		return append(withServiceNames(all), runners), nil
	case PerDomain:
		return append(withServiceNames(byDomain(s, actors)), runners), nil
	}
	actors = append(actors, remote.Spawned)
	n, err := strconv.Atoi(containers)
	if err != nil || n < 1 || n > len(actors) {
		return nil, badinput.Errorf("--containers", 0, "give %s, %s, or a number from 1 to %d, not %q", PerDomain, PerActor, len(actors), containers)
	}
	all := make([]host, n)
	for i := range all {
		all[i] = host{fmt.Sprintf("actors-%d", i+1), actors[i*len(actors)/n : (i+1)*len(actors)/n]}
	}
	return all, nil
}

// byDomain gives each domain a host for its sites and their batch systems. The
// remaining actors share one more.
func byDomain(s *scenario.Scenario, actors []string) (all []host) {
	places, placed := map[string]int{}, map[string]bool{}
	for _, site := range s.Sites {
		i, known := places[site.Domain]
		if !known {
			i = len(all)
			places[site.Domain], all = i, append(all, host{Service: site.Domain})
		}
		for _, actor := range []protocol.Address{protocol.SiteAddress(site.Name), protocol.BatchAddress(site.Name)} {
			all[i].Takes, placed[string(actor)] = append(all[i].Takes, string(actor)), true
		}
	}
	others := slices.DeleteFunc(slices.Clone(actors), func(actor string) bool { return placed[actor] })
	if len(others) > 0 {
		all = append(all, host{"schedulers", others})
	}
	return all
}

// withServiceNames changes the hosts' names to ones that Compose takes, and that differ.
func withServiceNames(all []host) []host {
	notInName := regexp.MustCompile(`[^a-z0-9]+`)
	taken := map[string]bool{"bus": true, "clock": true, "worker": true, "runners": true, "": true}
	for i := range all {
		plain := strings.Trim(notInName.ReplaceAllString(strings.ToLower(all[i].Service), "-"), "-")
		service := plain
		for n := 2; taken[service]; n++ {
			service = strings.TrimPrefix(fmt.Sprintf("%s-%d", plain, n), "-")
		}
		all[i].Service, taken[service] = service, true
	}
	return all
}
