package platform

import (
	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// noteApart names the domains that the links leave apart. That may be meant, but it is
// also all that shows of a misspelt end, which becomes a router.
func (p *Platform) noteApart() []string {
	if len(p.Links) == 0 {
		return nil
	}
	neighbours := map[string][]string{}
	for _, l := range p.Links {
		neighbours[l.From], neighbours[l.To] = append(neighbours[l.From], l.To), append(neighbours[l.To], l.From)
	}
	reached := map[string]bool{}
	for _, name := range reach(p.Sites[0].Domain, neighbours) {
		reached[name] = true
	}
	var apart []string
	for _, s := range p.Sites {
		if !reached[s.Domain] {
			apart, reached[s.Domain] = append(apart, s.Domain), true
		}
	}
	if apart == nil {
		return nil
	}
	return []string{p.At("links").Errorf("no links lead from the domain %s to %s, so no file can go between them", p.Sites[0].Domain, badinput.List(apart)).Error()}
}

// reach returns from and all that can be reached from it, the nearest first.
func reach[T comparable](from T, neighbours map[T][]T) []T {
	order, seen := []T{from}, map[T]bool{from: true}
	for i := 0; i < len(order); i++ {
		for _, next := range neighbours[order[i]] {
			if !seen[next] {
				order, seen[next] = append(order, next), true
			}
		}
	}
	return order
}
