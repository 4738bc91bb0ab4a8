package client

import (
	"context"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
)

// A Link names jobs that another waits for, as Find takes them.
type Link struct {
	Name string
	// Any and Inputs are as in api.Dependency.
	Any, Inputs bool
}

// Links returns those of the three ways to wait.
func Links(after, afterAny, inputFrom []string) (links []Link) {
	for _, name := range after {
		links = append(links, Link{Name: name})
	}
	for _, name := range afterAny {
		links = append(links, Link{Name: name, Any: true})
	}
	for _, name := range inputFrom {
		links = append(links, Link{Name: name, Inputs: true})
	}
	return links
}

// allItems stands for the whole of a batch, in BATCH/*.
const allItems = "*"

// Find returns the jobs that some names stand for. A name is an id, a batch, BATCH/ITEM,
// or the name that a job outside any batch had in its file.
func (c *Client) Find(ctx context.Context, names ...string) (ids []api.ID, err error) {
	d := c.newDirectory()
	for _, name := range names {
		found, err := d.find(ctx, name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, found...)
	}
	return ids, nil
}

// A directory asks the grid only once for each name, and for the items of each batch.
type directory struct {
	*Client
	jobs  map[string][]api.ID
	items map[string]map[string]api.ID
}

func (c *Client) newDirectory() *directory {
	return &directory{c, map[string][]api.ID{}, map[string]map[string]api.ID{}}
}

func (d *directory) find(ctx context.Context, name string) ([]api.ID, error) {
	batch, item, isItem := strings.Cut(name, "/")
	if !isItem {
		return d.findWhole(ctx, name)
	}
	items, err := d.itemsOf(ctx, batch)
	switch {
	case err != nil:
		return nil, err
	case items[item] != 0:
		return []api.ID{items[item]}, nil
	case item == allItems:
		return d.findWhole(ctx, batch)
	}
	return nil, badinput.Errorf("", 0, "batch %s has no item %q; gridstage jobs %[1]s lists them", batch, item)
}

func (d *directory) findWhole(ctx context.Context, name string) ([]api.ID, error) {
	if ids := d.jobs[name]; ids != nil {
		return ids, nil
	}
	found, err := api.Find.Call(ctx, d.Conn, &name)
	if _, isID := api.ParseID(name); badinput.Is(err) && !isID && name != "" {
		found, err = d.findLoose(ctx, name, err)
	}
	if err != nil {
		return nil, err
	}
	d.jobs[name] = found.Jobs
	return found.Jobs, nil
}

// findLoose returns the caller's one job of a name outside any batch, or else notFound.
func (d *directory) findLoose(ctx context.Context, name string, notFound error) (*api.Selection, error) {
	var ids []api.ID
	for j, err := range d.List(ctx, false) {
		if err != nil {
			return nil, err
		}
		if j.Batch == "" && j.Name == name && !j.Withheld {
			ids = append(ids, j.ID)
		}
	}
	switch len(ids) {
	case 0:
		return nil, notFound
	case 1:
		return &api.Selection{Jobs: ids}, nil
	}
	return nil, badinput.Errorf("", 0, "%d jobs are called %q, and the latest is job %v; give an id", len(ids), name, ids[len(ids)-1])
}

// itemsOf returns the jobs of a batch by their names.
func (d *directory) itemsOf(ctx context.Context, batch string) (map[string]api.ID, error) {
	if items := d.items[batch]; items != nil {
		return items, nil
	}
	ids, err := d.findWhole(ctx, batch)
	if err != nil {
		return nil, err
	}
	jobs, err := d.Get(ctx, ids...)
	items := map[string]api.ID{}
	for i := range jobs {
		items[jobs[i].Name] = jobs[i].ID
	}
	d.items[batch] = items
	return items, err
}

// link turns the Links of a submission's jobs into the dependencies of their requests.
func (c *Client) link(ctx context.Context, s *Submission, requests []api.Request) error {
	d, earlier, paired, total := c.newDirectory(), map[string]int{}, map[string]bool{}, 0
	for i, j := range s.Jobs {
		for _, link := range j.After {
			dependency := api.Dependency{Earlier: earlier[link.Name], Any: link.Any, Inputs: link.Inputs}
			ids := []api.ID{0}
			if dependency.Earlier == 0 {
				var err error
				if ids, err = d.findFor(ctx, s, j.Name, link.Name, paired); err != nil {
					return err
				}
			}
			for _, dependency.Job = range ids {
				requests[i].After = append(requests[i].After, dependency)
			}
			total += len(ids)
		}
		if total > api.MaxDependencies {
			return nil // the check of the submission says so
		}
		if !s.Items && j.Name != "" {
			earlier[j.Name] = i + 1
		}
	}
	return nil
}

// findFor returns the jobs that a name stands for to one job. Between two batches that
// have an item in common, each job waits for its namesake. Paired remembers which do.
func (d *directory) findFor(ctx context.Context, s *Submission, item, name string, paired map[string]bool) ([]api.ID, error) {
	if !s.Items {
		return d.find(ctx, name)
	}
	if _, isID := api.ParseID(name); isID || strings.Contains(name, "/") {
		return d.find(ctx, strings.ReplaceAll(name, placeholder, item))
	}
	items, err := d.itemsOf(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, known := paired[name]; !known {
		paired[name] = slices.ContainsFunc(s.Jobs, func(j Job) bool { return items[j.Name] != 0 })
	}
	switch {
	case !paired[name]:
		return d.find(ctx, name)
	case items[item] == 0:
		return nil, badinput.Errorf("", 0, "batch %s has some of these items, but not %q; to wait for all of it, write '%[1]s/*'", name, item)
	}
	return []api.ID{items[item]}, nil
}
