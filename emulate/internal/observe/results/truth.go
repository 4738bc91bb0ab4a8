package results

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// truth holds what the classifier must not know: the result that each site
// would give for any task.
type truth map[string]*protocol.Numerics

func newTruth(sites []Site) truth {
	t := truth{}
	for _, site := range sites {
		t[site.Name] = site.Numerics
	}
	return t
}

// An accident is a delivered result on which the sites of its class would not
// all have agreed.
type accident struct {
	job protocol.JobID
	// dissent holds the sites that would have given another.
	dissent []string
}

// unnoticed holds the accidents that no doubt has brought to light.
type unnoticed []accident

func (t truth) accidents(m *protocol.Delivered) (all unnoticed) {
	for _, class := range m.Classes {
		if len(class.Sites) == 1 {
			continue
		}
		for _, r := range class.Results {
			if r.Failed {
				continue
			}
			own := t[r.Site].Truth(r.Task, r.Start)
			agrees := func(site string) bool { return t[site].Truth(r.Task, r.Start) == own }
			if slices.ContainsFunc(class.Sites, func(site string) bool { return !agrees(site) }) {
				all = append(all, accident{r.Job, slices.DeleteFunc(slices.Clone(class.Sites), agrees)})
			}
		}
	}
	return all
}

// reveal drops the accidents whose result is listed, and those on which the
// class agrees without the site that is blamed.
func (u *unnoticed) reveal(m *protocol.Doubted) {
	for i, a := range *u {
		(*u)[i].dissent = slices.DeleteFunc(a.dissent, func(site string) bool { return site == m.Site })
	}
	*u = slices.DeleteFunc(*u, func(a accident) bool {
		return len(a.dissent) == 0 || slices.ContainsFunc(m.Results, func(r protocol.TaskResult) bool { return r.Job == a.job })
	})
}
