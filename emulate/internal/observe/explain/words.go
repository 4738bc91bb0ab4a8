package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

// named is how many of a list a sentence names.
const named = 5

// join returns "a, b and c", or "a, b, c, d, e and 7 more".
func join(items []string) string {
	if len(items) > named+1 {
		items = append(items[:named:named], fmt.Sprintf("%d more", len(items)-named))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func because(why string) string {
	if why == "" {
		return ""
	}
	return " because " + why
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return units.Count(n, "time")
}

func nodes(s protocol.NodeSet) string {
	if s.Len() == 1 {
		return "node " + s.String()
	}
	return "nodes " + s.String()
}

// scheduler names the receiver of a Submit.
func scheduler(a protocol.Address) string {
	switch {
	case a.Role() == "batch":
		return "site " + a.Name()
	case a == protocol.Meta:
		return "the metascheduler"
	case a == protocol.Koala:
		return "KOALA"
	case a.Role() == protocol.Classifier.Role() && strings.Contains(string(a), "/meta"):
		return "the metascheduler " + string(a)
	case a.Role() == protocol.Classifier.Role():
		return "the classifier"
	case a == protocol.Holder:
		return "the holder of waiting jobs"
	case a.Role() == "site":
		return "site " + a.Name()
	}
	return string(a)
}

// shortID returns a job's id as users know it. On a standing grid the jobs that
// users submitted go by their numbers. In a run, so do the jobs of the story's workload.
func (x *explainer) shortID(id protocol.JobID) string {
	id = x.numbering.public(id)
	implied, _ := x.id.Split()
	if x.live {
		implied = submittedWorkload
	}
	if workload, name := id.Split(); workload == implied {
		return name
	}
	return string(id)
}

func (x *explainer) name(id protocol.JobID) string { return "job " + x.shortID(id) }

var jobInReason = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bjob [^\s!]+!\S*[^\s.,;:)]`) })

// renameJobs names the jobs in an actor's reason as the rest of the story does.
func (x *explainer) renameJobs(text string) string {
	return jobInReason().ReplaceAllStringFunc(text, func(match string) string {
		return x.name(protocol.JobID(strings.TrimPrefix(match, "job ")))
	})
}

func since(from, to protocol.Time) string { return units.Human(to.Sub(from)) }

// clockTime writes a time to the millisecond, such as "59d 19h 5m 2.5s".
func clockTime(t protocol.Time) string {
	rest := t.Sub(0) / protocol.Millisecond * protocol.Millisecond
	var parts []string
	for _, unit := range []struct {
		name string
		size protocol.Duration
	}{{"d", protocol.Day}, {"h", protocol.Hour}, {"m", protocol.Minute}} {
		if rest >= unit.size {
			parts = append(parts, fmt.Sprintf("%d%s", rest/unit.size, unit.name))
			rest %= unit.size
		}
	}
	if rest != 0 || parts == nil {
		parts = append(parts, rest.String())
	}
	return strings.Join(parts, " ")
}

// date returns the calendar date of a time, or nothing if no log gave one.
func (x *explainer) date(t protocol.Time) string {
	for _, site := range x.jobs.Sites() {
		if site.Origin != 0 {
			return time.Unix(site.Origin+int64(t.Sub(0)/protocol.Second), 0).UTC().Format(time.DateTime)
		}
	}
	return ""
}

// at names an instant inside a sentence.
func (x *explainer) at(t protocol.Time) string { return cmp.Or(x.date(t), clockTime(t)) }

// terms returns whose a job is, such as " (user ann, partition gpu)".
func terms(t *protocol.Terms) string {
	if t == nil {
		return ""
	}
	var parts []string
	for _, term := range [][2]string{{"user", t.User}, {"account", t.Account}, {"partition", t.Partition}, {"QOS", t.QOS}} {
		if term[1] != "" {
			parts = append(parts, term[0]+" "+term[1])
		}
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// needs describes what a job asks of its nodes, after the words that count those.
func needs(n *protocol.Needs, nodes string) string {
	if n == nil {
		return nodes
	}
	var each []string
	if n.Cores > 0 && n.Tasks == 0 {
		each = append(each, units.Count(n.Cores, "core"))
	}
	if n.Memory > 0 {
		each = append(each, units.Thousands(fmt.Sprint(n.Memory>>20))+" MiB")
	}
	if n.CoreMemory > 0 {
		each = append(each, units.Thousands(fmt.Sprint(n.CoreMemory>>20))+" MiB a core")
	}
	if n.GPUs > 0 {
		each = append(each, units.Count(n.GPUs, "GPU"))
	}
	for _, feature := range n.Features {
		if !strings.HasPrefix(feature, "@") { // such are a standing grid's own, for what a worker can do
			each = append(each, "feature "+feature)
		}
	}
	if n.Tasks > 0 {
		nodes = units.Count(n.On(n.Tasks).Cores, "core") + " on at least " + nodes
	}
	if each == nil {
		return nodes
	}
	return nodes + " with " + join(each)
}

func request(job *protocol.Job) string {
	text := needs(job.Needs, units.Count(job.Nodes, "node"))
	if r := job.Request; r != nil {
		if m := r.Malleable; m != nil {
			text = fmt.Sprintf("%d to %s", m.Min, units.Count(m.Max, "node"))
		}
		if len(r.Components) > 1 {
			text += " in " + units.Count(len(r.Components), "component")
		}
	}
	if job.Walltime > 0 {
		text += " for at most " + units.Human(job.Walltime)
	}
	return text
}

// reachedWalltime begins a worker's reason, which goes on with " of 5m".
const reachedWalltime = "it reached its walltime"

// verdict completes the sentence "It ...".
func verdict(o *protocol.Outcome) string {
	verb, known := map[protocol.State]string{
		protocol.Succeeded:       "succeeded",
		protocol.Failed:          "failed",
		protocol.WalltimeReached: "was killed at its walltime",
		protocol.Killed:          "was killed",
		protocol.Rejected:        "was rejected",
	}[o.State]
	if !known {
		verb = "ended as " + string(o.State)
	}
	if o.State == protocol.WalltimeReached && strings.HasPrefix(o.Reason, reachedWalltime) {
		return verb + strings.TrimPrefix(o.Reason, reachedWalltime)
	}
	return verb + because(o.Reason)
}

func sitesOf(o *protocol.Outcome) string {
	var names []string
	for _, span := range o.Spans {
		if !slices.Contains(names, span.Site) && (o.Attempts > 1 || span.End > o.Start || span.End == o.Finish) {
			names = append(names, span.Site)
		}
	}
	return sites(names)
}

func sites(names []string) string {
	switch len(names) {
	case 0:
		return "no site"
	case 1:
		return "site " + names[0]
	}
	return "sites " + join(names)
}
