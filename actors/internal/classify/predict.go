package classify

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/gridstage/gridstage/actors"
	"github.com/gridstage/gridstage/protocol"
)

// predict answers a dry run. It gives the batch to a second classifier that
// knows what this one does, so that a prediction cannot drift from the method.
func (c *classifier) predict(ctx actors.Context, m *protocol.TaskBatch) error {
	a := c.recollect(m.Application)
	stage := &rehearsal{Context: ctx, rand: rand.New(rand.NewPCG(0, 0)), classes: map[protocol.Address][]protocol.SiteInfo{}, results: c.expected(a)}
	stage.Batch = m.Name
	config := &protocol.ClassifierConfig{Sites: infos(c.sites), Known: []protocol.Observations{*a.export()}}
	double, err := newClassifier(stage, c.registry, config)
	if err != nil {
		return err
	}
	stage.Delivered.Reason = "no site that it needs has nodes now"
	if err := double.accept(m); err != nil {
		stage.Delivered = *refusal(m, err)
	}
	for err = double.proceed(stage); err == nil && stage.outcomes != nil; {
		ended := &protocol.Ended{Outcomes: stage.outcomes}
		stage.outcomes = nil
		err = double.Receive(stage, ctx.Self(), ended)
	}
	for i := range stage.Delivered.Classes {
		stage.Delivered.Classes[i].Results, stage.Delivered.Classes[i].Meta = nil, ""
	}
	slices.Sort(stage.Sites)
	ctx.Send(ownerOrRecord(m.Owner), &stage.Prediction)
	return err
}

// expected returns a result for each site, such that only the sites that have
// differed before do so again.
func (c *classifier) expected(a *application) map[string]string {
	results := map[string]string{}
	agree := newRelation(len(c.sites), func(x, y int) bool { return a.pair(c.sites[x], c.sites[y]).accidents == 0 })
	for i, group := range agree.firstFit() {
		for _, x := range group {
			results[c.sites[x].Name] = strconv.Itoa(i)
		}
	}
	return results
}

// A rehearsal stands in for the grid. Its jobs end at once, and nothing that is
// sent through it leaves.
type rehearsal struct {
	actors.Context
	protocol.Prediction
	rand     *rand.Rand
	classes  map[protocol.Address][]protocol.SiteInfo // by metascheduler
	results  map[string]string                        // by site
	outcomes []protocol.Outcome
}

func (r *rehearsal) Rand() *rand.Rand { return r.rand }

func (r *rehearsal) Spawn(name string, config protocol.Message) protocol.Address {
	meta := r.Self().Child(name)
	r.classes[meta] = config.(*protocol.MetaConfig).Sites
	return meta
}

func (r *rehearsal) Send(to protocol.Address, msg protocol.Message) {
	switch m := msg.(type) {
	case *protocol.Delivered:
		r.Delivered = *m
	case *protocol.Submit:
		given := map[string]float64{}
		for i := range m.Jobs {
			site := to.Name()
			if class := r.classes[to]; class != nil { // it shares the jobs out by power
				load := func(s protocol.SiteInfo) float64 {
					return (given[s.Name] + 1) / (float64(s.Nodes) * cmp.Or(s.Speed, 1))
				}
				site = slices.MinFunc(class, func(x, y protocol.SiteInfo) int { return cmp.Compare(load(x), load(y)) }).Name
				given[site]++
			}
			r.run(&m.Jobs[i], site)
		}
	}
}

func (r *rehearsal) run(job *protocol.Job, site string) {
	r.Runs++
	if job.Profile != protocol.RoleTask {
		r.Copies++
	}
	if !slices.Contains(r.Sites, site) {
		r.Sites = append(r.Sites, site)
	}
	r.outcomes = append(r.outcomes, protocol.Outcome{
		Job: job.ID, State: protocol.Succeeded, Attempts: 1, Start: r.Now(), Spans: []protocol.Span{{Site: site}}, Result: r.results[site],
	})
}
