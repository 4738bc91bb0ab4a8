package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/calendar"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// An accountingFilter is what sacct's options select. An empty list selects all.
type accountingFilter struct {
	clusters []*standin.Cluster
	jobs     selectors
	// strangers are those of the users whom nothing knows so far.
	users, strangers                         []string
	groups, names, accounts, partitions, qos []string
	states                                   []standin.State
	hosts                                    hostSet
	nodes, cpus                              countRange
	// from and until are the window, both included.
	from, until standin.Date

	duplicates, steps, truncate bool
}

// forever is the end of a window that has none.
const forever = standin.Date(math.MaxInt64)

func newAccountingFilter(s *session, options command.Given, overview *standin.Overview) (f *accountingFilter, err error) {
	f = &accountingFilter{
		groups: items(options, "gid"), names: items(options, "name"), accounts: items(options, "accounts"),
		partitions: items(options, "partition"), qos: items(options, "qos"),
		duplicates: options.Has("duplicates"), steps: !options.Has("allocations"), truncate: options.Has("truncate"),
	}
	switch {
	case options.Has("allclusters"):
		f.clusters = command.ClustersNamed(overview, "all")
	case options.Has("clusters"):
		f.clusters = command.ClustersNamed(overview, splitList(options.Last("clusters"))...)
	default:
		f.clusters = []*standin.Cluster{&overview.Clusters[0]}
	}
	if err := f.parseJobs(s, items(options, "jobs")); err != nil {
		return nil, err
	}
	f.users, f.strangers = usersNamed(overview, items(options, "user"))
	if options.Has("allusers") {
		f.users, f.strangers = nil, nil
	} else if len(f.users) == 0 && len(f.jobs) == 0 && len(f.groups) == 0 && overview.Owner.UID != 0 {
		f.users = []string{overview.Owner.User}
	}
	var unknown string
	f.states, unknown = form.States(items(options, "state"))
	if unknown != "" {
		return nil, s.Fatalf("unrecognized job state value '%s'", unknown)
	}
	if err := f.checkQOS(s, overview); err != nil {
		return nil, err
	}
	if f.hosts, err = parseHostSet(options.Last("nodelist")); err != nil {
		return nil, fmt.Errorf("--nodelist: %w", err)
	}
	if f.nodes, err = parseCountRange(options, "nnodes"); err != nil {
		return nil, err
	}
	if f.cpus, err = parseCountRange(options, "ncpus"); err != nil {
		return nil, err
	}
	return f, f.parseWindow(s, options, overview.Now)
}

func (f *accountingFilter) parseJobs(s *session, words []string) error {
	for _, word := range words {
		job, ok := parseSelector(word)
		switch {
		case ok:
			f.jobs = append(f.jobs, job)
		case job.id != 0:
			return s.Fatalf("Bad job array element specified: %d", job.id)
		default:
			return s.Fatalf("Bad job/step specified: %s", word)
		}
	}
	return nil
}

func (f *accountingFilter) checkQOS(s *session, overview *standin.Overview) error {
	var known []string
	for i := range overview.Clusters {
		known = append(known, qosNames(&overview.Clusters[i])...)
	}
	slices.Sort(known)
	for _, name := range f.qos {
		if !hasFold(known, name) {
			s.Errorf("You gave a bad qos '%s'. Valid QOS's are %s", name, strings.Join(slices.Compact(known), ","))
			return s.Fatalf("problem processing qos list")
		}
	}
	return nil
}

// parseWindow reads -S and -E. By default the window is today so far. With -j it is all time,
// and with -s alone it is one moment: that of -S, or else now.
func (f *accountingFilter) parseWindow(s *session, options command.Given, now standin.Date) error {
	now = wholeSecond(now)
	switch {
	case len(f.jobs) > 0:
	case len(f.states) > 0:
		f.from = now
	default:
		year, month, day := now.Time().Date()
		f.from = standin.Date(time.Date(year, month, day, 0, 0, 0, 0, time.Local).UnixMicro())
	}
	if err := readDate(s, options, "starttime", now, &f.from); err != nil {
		return err
	}
	f.until = now
	if len(f.jobs) == 0 && len(f.states) > 0 {
		f.until = f.from
	}
	if err := readDate(s, options, "endtime", now, &f.until); err != nil {
		return err
	}
	if f.from > f.until {
		return s.Failf("Start time (%s) requested is after end time (%s).", s.dates.print(f.from, ""), s.dates.print(f.until, ""))
	}
	if f.until == now {
		f.until = forever // a fast clock is far beyond now by the time that the jobs are listed
	}
	return nil
}

// readDate sets a date to that of an option, if it was given.
func readDate(s *session, options command.Given, name string, now standin.Date, date *standin.Date) error {
	if !options.Has(name) {
		return nil
	}
	moment, err := calendar.Parse(options.Last(name), now, calendar.Past)
	if err != nil {
		s.Linef("%v", err)
		return command.Failed
	}
	*date = max(moment.From(now), 0)
	return nil
}

func wholeSecond(d standin.Date) standin.Date { return d - d%standin.Date(protocol.Second) }

// A countRange is a value such as 2 or 2-8. The zero one admits all.
type countRange struct{ least, most int }

func parseCountRange(options command.Given, name string) (countRange, error) {
	if !options.Has(name) {
		return countRange{}, nil
	}
	first, last, _ := strings.Cut(options.Last(name), "-")
	least, badLeast := strconv.Atoi(first)
	most, badMost := strconv.Atoi(cmp.Or(last, first))
	if badLeast != nil || badMost != nil {
		return countRange{}, fmt.Errorf("--%s takes a number or a range such as 2-8, and not %q", name, options.Last(name))
	}
	return countRange{least, most}, nil
}

// admits looks at what a job has got, and so at none that has not started.
func (r countRange) admits(j *standin.Job, n int) bool {
	return r == countRange{} || j.NodeList != "" && r.least <= n && n <= r.most
}

// lines returns what is to be printed of the jobs, in the order of their submission.
func (f *accountingFilter) lines(listing *standin.Listing, style *accountingStyle) (lines []entry) {
	if f.until == forever {
		f.until = listing.Now
	}
	var attempts []*standin.Job
	for i := range listing.Jobs {
		selected := slices.DeleteFunc(history(&listing.Jobs[i], listing.Now, listing.Lag), func(j *standin.Job) bool { return !f.selects(j) })
		if !f.duplicates {
			selected = selected[max(len(selected)-1, 0):]
		}
		attempts = append(attempts, selected...)
	}
	records := absorbCancelled(fold(attempts, f.jobs))
	slices.SortStableFunc(records, func(a, b record) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Submit, b.Submit), cmp.Compare(a.rank(), b.rank()))
	})
	for _, r := range records {
		if r.some {
			continue // a task has no line of its own until it starts
		}
		if f.truncate {
			f.cutToWindow(r.Job)
		}
		if f.jobs.selectsStep(r.Job, "") {
			lines = append(lines, entry{record: r, accountingStyle: style})
		}
		for i := range r.Detail.Steps {
			if step := &r.Detail.Steps[i]; f.selectsStep(r.Job, step) {
				lines = append(lines, entry{record: r, accountingStyle: style, step: step})
			}
		}
	}
	return lines
}

func (f *accountingFilter) selects(j *standin.Job) bool {
	return f.jobs.selects(j) && admits(f.accounts, j.Account) && admits(f.qos, j.QOS) && admitsAny(f.partitions, j.Partition) &&
		(admits(f.groups, j.Detail.Group) || admits(f.groups, number(j.Detail.GID))) &&
		f.hosts.admitsAny(j.NodeList) && f.nodes.admits(j, j.Nodes) && f.cpus.admits(j, j.CPUs) && f.inWindow(&j.Attempt)
}

func (f *accountingFilter) selectsStep(j *standin.Job, step *standin.Step) bool {
	onlyPending := slices.Equal(f.states, []standin.State{standin.Pending})
	return f.steps && !onlyPending && f.jobs.selectsStep(j, stepName(step)) && f.hosts.admitsAny(step.NodeList) && f.overlaps(step.Start, step.End)
}

// inWindow reports whether an attempt was eligible or running within the window, or in one of
// the states. A job that is asked for by its id need not have been eligible.
func (f *accountingFilter) inWindow(a *standin.Attempt) bool {
	if len(f.states) == 0 && len(f.jobs) > 0 {
		return f.overlaps(a.Submit, a.End)
	} else if len(f.states) == 0 {
		return f.overlaps(a.Eligible, a.End)
	}
	return slices.ContainsFunc(f.states, func(state standin.State) bool {
		switch state {
		case standin.Pending:
			return f.overlaps(a.Eligible, cmp.Or(a.Start, a.End))
		case standin.Running:
			return f.overlaps(a.Start, a.End)
		}
		return a.State == state && f.overlaps(a.End, a.End)
	})
}

// overlaps reports whether a span touches the window. A date of zero has not come yet.
func (f *accountingFilter) overlaps(begin, end standin.Date) bool {
	return begin != 0 && wholeSecond(begin) <= f.until && (end == 0 || end >= f.from)
}

// cutToWindow moves the starts and ends of an attempt and its steps into the window.
func (f *accountingFilter) cutToWindow(j *standin.Job) {
	cut := func(start, end *standin.Date) {
		if *start != 0 {
			*start, *end = min(max(*start, f.from), f.until), min(cmp.Or(*end, f.until), f.until)
		}
	}
	cut(&j.Start, &j.End)
	for i := range j.Detail.Steps {
		if step := &j.Detail.Steps[i]; f.overlaps(step.Start, step.End) {
			cut(&step.Start, &step.End)
		}
	}
}
