package change

import (
	"context"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/calendar"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/command"
	"github.com/gridstage/gridstage/emulate/internal/grid/slurmcli/form"
	"github.com/gridstage/gridstage/emulate/internal/grid/standin"
	"github.com/gridstage/gridstage/protocol"
)

// An update is what scontrol update is to do to each of some jobs.
type update struct {
	now     standin.Date
	changes standin.Changes
	// reshape has the changes to a job's resources, which begin from what it has asked for.
	reshape []func(*standin.Shape)
	// extension is added to a job's time limit.
	extension protocol.Duration
	hold      bool
	// refusal is Slurm's answer to a value that its controller would not take.
	refusal standin.Code
}

// An updateKey is a key of scontrol update. It may be abbreviated to its first letters.
type updateKey struct {
	name    string
	letters int
	// set reports whether the value is well formed. It is nil for a key that is not modelled.
	set func(u *update, value string) bool
}

func updateKeys() []updateKey {
	return []updateKey{
		{"JobName", 4, func(u *update, v string) bool { return setText(&u.changes.Name, v) }},
		{"Name", 2, func(u *update, v string) bool { return setText(&u.changes.Name, v) }},
		{"Comment", 3, func(u *update, v string) bool { return setText(&u.changes.Comment, v) }},
		{"Partition", 2, func(u *update, v string) bool { return setText(&u.changes.Partition, v) }},
		{"Account", 1, func(u *update, v string) bool { return setText(&u.changes.Account, strings.ToLower(v)) }},
		{"QOS", 2, func(u *update, v string) bool { return setText(&u.changes.QOS, strings.ToLower(v)) }},
		{"ArrayTaskThrottle", 10, func(u *update, v string) bool { return setNumber(&u.changes.Throttle, v) }},
		{"TimeLimit", 5, (*update).setLimit},
		{"StartTime", 8, (*update).setBegin},
		{"EligibleTime", 2, (*update).setBegin},
		{"Dependency", 1, (*update).setDependencies},
		{"Nice", 2, (*update).setNice},
		{"Priority", 2, (*update).setPriority},
		{"Requeue", 4, (*update).setRequeue},
		{"NumNodes", 8, (*update).setNodes},
		{"NumTasks", 8, resizing(form.Number, func(s *standin.Shape, n int) { s.Tasks = n })},
		{"NumCPUs", 6, resizing(form.Number, func(s *standin.Shape, n int) { s.Tasks = divideUp(n, max(s.CPUsPerTask, 1)) })},
		{"CPUsPerTask", 9, resizing(form.Number, func(s *standin.Shape, n int) { s.CPUsPerTask = n })},
		{"TasksPerNode", 2, resizing(form.Number, func(s *standin.Shape, n int) { s.TasksPerNode = n })},
		{"MinMemoryNode", 10, resizing(form.Memory, func(s *standin.Shape, n int64) { s.Memory, s.MemoryPerCPU, s.AllMemory = n, 0, n == 0 })},
		{"MinMemoryCPU", 10, resizing(form.Memory, func(s *standin.Shape, n int64) { s.Memory, s.MemoryPerCPU, s.AllMemory = 0, n, false })},
		{"Features", 1, resizing(form.Features, func(s *standin.Shape, terms []string) { s.Features = terms })},
		{"Gres", 2, (*update).setGres},
		{"ExcNodeList", 3, resizing(anyText, func(s *standin.Shape, hosts string) { s.Exclude = hosts })},
		{"ReqNodeList", 8, resizing(anyText, func(s *standin.Shape, hosts string) { s.NodeList = hosts })},
		{"Contiguous", 3, nil},
		{"Deadline", 3, nil},
		{"EndTime", 2, nil},
		{"Licenses", 1, nil},
		{"MailType", 5, nil},
		{"MailUser", 5, nil},
		{"MinCPUsNode", 4, nil},
		{"MinTmpDiskNode", 5, nil},
		{"NodeList", 8, nil},
		{"OverSubscribe", 2, nil},
		{"ReservationName", 3, nil},
		{"StdOut", 6, nil},
		{"TimeMin", 5, nil},
		{"WCKey", 1, nil},
		{"WorkDir", 2, nil},
	}
}

func setText(field **string, value string) bool {
	*field = &value
	return true
}

func setNumber(field **int, value string) bool {
	n, ok := form.Number(value)
	*field = &n
	return ok
}

func anyText(text string) (string, bool) { return text, true }

// resizing returns the setter of a key that changes a job's resources.
func resizing[T any](read func(string) (T, bool), apply func(*standin.Shape, T)) func(*update, string) bool {
	return func(u *update, text string) bool {
		value, ok := read(text)
		u.reshape = append(u.reshape, func(s *standin.Shape) { apply(s, value) })
		return ok
	}
}

func (u *update) setNodes(text string) bool {
	least, most, ok := form.NodeRange(text)
	u.reshape = append(u.reshape, func(s *standin.Shape) { s.Nodes, s.MaxNodes = least, most })
	return ok && least <= most
}

func (u *update) setGres(text string) bool {
	gpus, kind, ok := form.Gres(text)
	u.reshape = append(u.reshape, func(s *standin.Shape) { s.GPUs, s.GPUsPerNode, s.GPUsPerTask, s.GPUType = 0, gpus, 0, kind })
	return ok || text == ""
}

// setLimit takes a limit, or with a sign what to add to the present one.
func (u *update) setLimit(text string) bool {
	if text == "" || text[0] != '+' && text[0] != '-' {
		limit, ok := form.Limit(text)
		u.changes.Limit = &limit
		return ok
	}
	span, ok := form.Limit(text[1:])
	u.extension = max(span, 0)
	if text[0] == '-' {
		u.extension = -u.extension
	}
	return ok
}

func (u *update) setBegin(text string) bool {
	begin, err := calendar.Parse(text, u.now, calendar.Future)
	u.changes.Begin = &begin
	return err == nil
}

func (u *update) setDependencies(text string) bool {
	after, ok := form.Dependencies(text)
	u.changes.After = &after
	if !ok {
		u.refusal = standin.BadDependency
	}
	return true
}

func (u *update) setNice(text string) bool {
	u.changes.Nice = new(nice(text))
	if *u.changes.Nice < 0 {
		u.refusal = standin.Denied
	}
	return *u.changes.Nice <= highestNice
}

// setPriority holds a job for 0. Any other priority is an operator's to set.
func (u *update) setPriority(text string) bool {
	n, ok := form.Number(text)
	u.hold = n == 0
	if n != 0 {
		u.refusal = standin.Denied
	}
	return ok
}

func (u *update) setRequeue(text string) bool {
	n, ok := form.Number(text)
	u.changes.Requeue = new(n != 0)
	return ok
}

// update is the verb of that name.
func (k *controller) update(ctx context.Context, words []string) error {
	if len(words) > 1 && !strings.Contains(words[0], "=") { // as in "update job 7"
		words = append([]string{words[0] + "=" + words[1]}, words[2:]...)
	}
	if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") }); i >= 0 {
		return k.abort("Invalid input: " + words[i])
	}
	naming := func(entity string) int {
		return slices.IndexFunc(words, func(word string) bool {
			key, _, _ := strings.Cut(word, "=")
			return command.Abbreviates(key, entity, 3)
		})
	}
	i := naming("JobId")
	switch {
	case i < 0 && (naming("NodeName") >= 0 || naming("PartitionName") >= 0):
		return forOperators("slurm_update error")(k, ctx, nil)
	case i < 0:
		k.Linef("No valid entity in update command")
		k.Linef(`Input line must include "NodeName", "PartitionName", "Reservation", "JobId", or "SlurmctldDebug"`)
		return command.Failed
	}
	_, jobs, _ := strings.Cut(words[i], "=")
	return withSession(ctx, k.Call, func(s *session) error {
		overview, err := s.overview(ctx)
		if err != nil {
			return err
		}
		u, err := k.readUpdate(slices.Delete(words, i, i+1), overview.Now)
		if err != nil {
			return err
		}
		return k.applyTo(jobs, func(job standin.Ref) error { return u.apply(ctx, s, job) })
	})
}

func (k *controller) abort(why string) error {
	k.Linef("%s\nRequest aborted", why)
	return command.Failed
}

func (k *controller) readUpdate(words []string, now standin.Date) (*update, error) {
	if len(words) == 0 {
		return nil, k.complain("No changes specified")
	}
	u, keys := &update{now: now}, updateKeys()
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		if bare := strings.TrimRight(name, "+-"); bare != name { // TimeLimit+=5 is TimeLimit=+5
			name, value = bare, name[len(bare):]+value
		}
		i := slices.IndexFunc(keys, func(key updateKey) bool { return command.Abbreviates(name, key.name, key.letters) })
		if i < 0 {
			return nil, k.abort("Update of this parameter is not supported: " + word)
		}
		key := keys[i]
		switch {
		case key.set == nil:
			return nil, command.Unsupported("an update of " + key.name)
		case key.set(u, value):
		case key.name == "StartTime" || key.name == "EligibleTime":
			_, err := calendar.Parse(value, now, calendar.Future)
			return nil, k.complain("%v\nNo changes specified", err)
		default:
			return nil, k.Failf("Invalid %s value", key.name)
		}
	}
	return u, nil
}

// apply updates one job, or tasks of one array.
func (u *update) apply(ctx context.Context, s *session, ref standin.Ref) error {
	changes := u.changes
	if u.refusal != "" || u.extension != 0 || len(u.reshape) > 0 {
		listing, err := s.grid.Jobs(ctx, standin.Query{Clusters: []string{"all"}, IDs: []standin.ID{ref.ID}, Detail: true})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(listing.Jobs, func(job standin.Job) bool { return covers(ref, job) })
		switch {
		case i < 0:
			return refuse(standin.UnknownJob)
		case u.refusal != "":
			return refuse(u.refusal)
		}
		job := listing.Jobs[i]
		if u.extension != 0 && job.Limit > 0 {
			changes.Limit = new(max(job.Limit+u.extension, protocol.Minute))
		}
		for _, reshape := range u.reshape {
			changes.Shape = &job.Detail.Request.Shape
			reshape(changes.Shape)
		}
	}
	err := s.control(ctx, standin.Control{Action: standin.Update, Update: changes}, ref)
	if err == nil && u.hold {
		return s.control(ctx, standin.Control{Action: standin.Hold}, ref)
	}
	return err
}
