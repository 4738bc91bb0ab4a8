package multifactor

import (
	"math"
	"testing"

	"github.com/gridstage/gridstage/actors/internal/batch/pool"
	"github.com/gridstage/gridstage/actors/policy"
	"github.com/gridstage/gridstage/protocol"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-12*max(math.Abs(a), math.Abs(b)) }

func TestDecayHalvesInEachHalfLife(t *testing.T) {
	o := &Order{settings: protocol.Multifactor{HalfLife: protocol.Hour}}
	for age := protocol.Duration(0); age < 3*protocol.Day; age += 7 * protocol.Minute {
		if got, want := o.decay(age), math.Exp2(-age.Seconds()/3600); !near(got, want) {
			t.Fatalf("after %v, %v is left; want %v", age, got, want)
		}
	}
}

// testSite has 4 nodes of 8 cores, 32 GiB and 2 GPUs. Its partition "half" has two of them.
func testSite(settings protocol.Multifactor, accounting *protocol.Accounting) *protocol.BatchConfig {
	return &protocol.BatchConfig{Multifactor: &settings, Accounting: accounting, Cluster: &protocol.Cluster{
		Groups:     []protocol.NodeGroup{{Nodes: protocol.NodeRange(0, 4), Resources: protocol.Resources{Cores: 8, Memory: 32 << 30, GPUs: 2}}},
		Partitions: []protocol.Partition{{Name: "half", Nodes: protocol.NodeRange(0, 2), Priority: 1}, {Name: "top", Priority: 4}},
	}}
}

func testJob(site *protocol.BatchConfig, terms protocol.Terms) *policy.BatchJob {
	needs := protocol.Resources{Cores: 4, Memory: 8 << 30, GPUs: 1}
	return &policy.BatchJob{
		Nodes: 1, Estimate: 10 * protocol.Minute, Terms: &terms, Partition: &site.Cluster.Partitions[0],
		Spec:   &protocol.Job{Needs: &protocol.Needs{Resources: needs}},
		Shares: []protocol.Share{{Nodes: protocol.NodeRange(0, 1), Resources: needs}},
	}
}

func TestEachFactor(t *testing.T) {
	accounting := &protocol.Accounting{
		Accounts: []protocol.Account{{Name: "a", Shares: 1, Priority: 10}, {Name: "b", Shares: 1, Priority: 40}},
		QOS:      []protocol.QOS{{Name: "low", Priority: 1}, {Name: "high", Priority: 5}},
	}
	for name, c := range map[string]struct {
		settings protocol.Multifactor
		want     int64
	}{
		"no weight":           {protocol.Multifactor{}, 1},
		"age at 2 of 8 hours": {protocol.Multifactor{Weights: protocol.Weights{Age: 1000}, MaxAge: 8 * protocol.Hour}, 250},
		"age past its most":   {protocol.Multifactor{Weights: protocol.Weights{Age: 1000}, MaxAge: protocol.Hour}, 1000},
		"age with the hold":   {protocol.Multifactor{Weights: protocol.Weights{Age: 1000}, MaxAge: 8 * protocol.Hour, AgeFromSubmit: true}, 375},
		"size":                {protocol.Multifactor{Weights: protocol.Weights{Size: 1600}}, 300},
		"small size":          {protocol.Multifactor{Weights: protocol.Weights{Size: 1600}, FavorSmall: true}, 1300},
		"size over time":      {protocol.Multifactor{Weights: protocol.Weights{Size: 1600}, SizeOverTime: true}, 40},
		"partition":           {protocol.Multifactor{Weights: protocol.Weights{Partition: 1000}}, 250},
		"qos":                 {protocol.Multifactor{Weights: protocol.Weights{QOS: 1000}}, 200},
		"raw qos":             {protocol.Multifactor{Weights: protocol.Weights{QOS: 1000}, Raw: []string{"qos"}}, 1000},
		"account":             {protocol.Multifactor{Weights: protocol.Weights{Account: 1000}}, 250},
		"resources":           {protocol.Multifactor{Weights: protocol.Weights{Cores: 100, Memory: 800, GPUs: 4000}}, 25 + 100 + 1000},
		"raw resources":       {protocol.Multifactor{Weights: protocol.Weights{Memory: 0.5, GPUs: 7}, Raw: []string{"resources"}}, 4096 + 7},
	} {
		c.settings.Period = protocol.Hour
		site := testSite(c.settings, accounting)
		job := testJob(site, protocol.Terms{User: "u", Account: "a", QOS: "low"})
		job.Eligible = protocol.Time(protocol.Hour)
		o := New(site)
		o.Observe(&policy.BatchView{Now: protocol.Time(210 * protocol.Minute), Nodes: pool.Idle(site.Cluster), Queue: []*policy.BatchJob{job}, Arrived: 1})
		if got := o.Score(job); got.Total != c.want {
			t.Errorf("%s: the priority is %v, want %d", name, got, c.want)
		}
	}
}

// The ranks are those that sshare gave for this usage in a Slurm 22.05.
func TestFairTreeWithSharesOfTheParent(t *testing.T) {
	accounting := &protocol.Accounting{Accounts: []protocol.Account{
		{Name: "root", Shares: 1},
		{Name: "optics", Parent: "physics", Shares: -1},
		{Name: "biology", Parent: "root", Shares: 1},
		{Name: "physics", Parent: "root", Shares: 3},
		{Name: "lasers", Parent: "physics", Shares: 2},
	}}
	members := []struct {
		account, user string
		shares        int
		usage, rank   float64
	}{
		{"root", "root", 1, 0, 9},
		{"biology", "user3", 1, 1194, 1}, {"biology", "user4", 1, 938, 2},
		{"physics", "user1", 1, 873, 6}, {"physics", "user2", 1, 400, 8},
		{"lasers", "user1", -1, 0, 5}, {"lasers", "user2", 1, 1389, 3}, {"lasers", "user4", -1, 1341, 5},
		{"optics", "user3", 3, 1211, 7},
	}
	site := testSite(protocol.DefaultMultifactor(), accounting)
	for _, m := range members {
		accounting.Members = append(accounting.Members, protocol.Member{User: m.user, Account: m.account, Shares: m.shares})
		site.Usage = append(site.Usage, protocol.PastUsage{User: m.user, Account: m.account, CoreSeconds: m.usage})
	}
	o := New(site)
	o.Observe(&policy.BatchView{})
	for _, m := range members {
		if got := o.tree.member(&protocol.Terms{User: m.user, Account: m.account}).factor; got != m.rank/9 {
			t.Errorf("%s in %s has rank %v, want %v", m.user, m.account, got*9, m.rank)
		}
	}
}

func TestPastUsageFadesByItsAge(t *testing.T) {
	site := testSite(protocol.Multifactor{Period: protocol.Minute, HalfLife: protocol.Day, Weights: protocol.Weights{FairShare: 100}}, nil)
	site.Usage = []protocol.PastUsage{{User: "long ago", CoreSeconds: 700, Age: 3 * protocol.Day}, {User: "lately", CoreSeconds: 100}}
	jobs := []*policy.BatchJob{testJob(site, protocol.Terms{User: "lately"}), testJob(site, protocol.Terms{User: "long ago"}), testJob(site, protocol.Terms{User: "new"})}
	New(site).Sort(&policy.BatchView{Nodes: pool.Idle(site.Cluster), Queue: jobs, Arrived: 3}, jobs)
	for i, want := range []string{"new", "long ago", "lately"} {
		if jobs[i].Terms.User != want {
			t.Errorf("place %d went to %q, want %q", i, jobs[i].Terms.User, want)
		}
	}
}

func usageAfter(settings protocol.Multifactor, step protocol.Duration) float64 {
	const start, end = protocol.Time(90 * protocol.Second), protocol.Time(10*protocol.Hour + 20*protocol.Second)
	settings.Period = protocol.Minute
	site := testSite(settings, &protocol.Accounting{QOS: []protocol.QOS{{Name: "dear", UsageFactor: new(2.0)}}})
	job := testJob(site, protocol.Terms{User: "u", QOS: "dear"})
	job.Start = start
	o, nodes := New(site), pool.Idle(site.Cluster)
	o.Observe(&policy.BatchView{Now: start, Nodes: nodes})
	for now := start.Add(step); now < end; now = now.Add(step) {
		o.Observe(&policy.BatchView{Now: now, Nodes: nodes, Running: []*policy.BatchJob{job}})
	}
	o.Observe(&policy.BatchView{Now: end, Nodes: nodes, Ended: []*policy.BatchJob{job}})
	return o.tree.member(job.Terms).usage
}

func TestUsageDoesNotDependOnHowOftenThePolicyDecides(t *testing.T) {
	settings := protocol.Multifactor{HalfLife: 3 * protocol.Hour}
	want := usageAfter(settings, 7*protocol.Second)
	for _, step := range []protocol.Duration{protocol.Minute, 47 * protocol.Minute, protocol.Day} {
		if got := usageAfter(settings, step); !near(got, want) {
			t.Errorf("with a decision every %v the usage is %v, want %v", step, got, want)
		}
	}
}

func TestBilling(t *testing.T) {
	const seconds = 2 * (36020 - 90)
	prices := []protocol.Prices{{Name: "half", Cores: 1, Memory: 0.25, GPUs: 10}}
	for want, settings := range map[float64]protocol.Multifactor{4: {}, 16: {Billing: prices}, 10: {Billing: prices, BillLargest: true}} {
		if got := usageAfter(settings, protocol.Hour) / seconds; !near(got, want) {
			t.Errorf("with %+v a second costs %v, want %v", settings, got, want)
		}
	}
}
