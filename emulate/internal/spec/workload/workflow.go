package workload

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/protocol"
)

const workflowFormat = "wfformat"

// WorkflowProfile is the Profile of every task of a workflow.
const WorkflowProfile = "workflow"

// A task joins what WfFormat's specification and its execution say under one id.
type task struct {
	ID       string   `json:"id"`
	Parents  []string `json:"parents"`
	Children []string `json:"children"`
	Inputs   []string `json:"inputFiles"`
	Outputs  []string `json:"outputFiles"`

	line int
	run  *taskRun
	// visiting and done mark the search that puts parents first.
	visiting, done bool
	// finish is when the task ends if none ever waits for a node or a file.
	finish protocol.Duration
}

type taskRun struct {
	ID      string   `json:"id"`
	Runtime *float64 `json:"runtimeInSeconds"`
	Cores   float64  `json:"coreCount"`
	Memory  float64  `json:"memoryInBytes"`

	line int
}

// A workflow is a file in WfCommons' WfFormat 1.5, during one pass.
type workflow struct {
	*jsonFile
	tasks []*task
	byID  map[string]*task
	runs  []*taskRun
	sizes map[string]int64
	// fetched holds the files that some task has asked for.
	fetched map[string]bool
}

func readWorkflow(text *lines, p *pass) error {
	file, err := openJSON(text, p)
	if err != nil {
		return err
	}
	w := &workflow{jsonFile: file, byID: map[string]*task{}, sizes: map[string]int64{}, fetched: map[string]bool{}}
	if err := w.decode(""); err != nil {
		return err
	}
	if err := w.join(); err != nil {
		return err
	}
	var longest protocol.Duration
	for _, t := range w.tasks {
		if err := w.visit(t, nil); err != nil {
			return err
		}
		longest = max(longest, t.finish)
	}
	p.note("its critical path takes %v", longest)
	return nil
}

// decode reads the object at a path such as ".workflow.execution".
func (w *workflow) decode(path string) error {
	return w.members('{', cmp.Or(strings.TrimPrefix(path, "."), "a workflow"), func(key string, line int) error {
		switch path + "." + key {
		case ".workflow", ".workflow.specification", ".workflow.execution":
			return w.decode(path + "." + key)
		case ".workflow.specification.tasks":
			return w.members('[', key, w.decodeTask)
		case ".workflow.specification.files":
			return w.members('[', key, w.decodeFile)
		case ".workflow.execution.tasks":
			return w.members('[', key, w.decodeRun)
		case ".workflow.tasks", ".workflow.jobs":
			return w.errorf(line, "this is a WfFormat older than 1.5, which has specification and execution; convert it with the migration tool of WfFormat")
		}
		return w.passOver(key, line)
	})
}

func (w *workflow) decodeTask(_ string, line int) error {
	t := &task{line: line}
	if err := w.value(line, "a task", t); err != nil {
		return err
	}
	if t.ID == "" {
		return w.errorf(line, "a task needs an id")
	}
	if other := w.byID[t.ID]; other != nil {
		return w.errorf(line, "task %.80q is already defined on line %d", t.ID, other.line)
	}
	w.tasks, w.byID[t.ID] = append(w.tasks, t), t
	return nil
}

func (w *workflow) decodeFile(_ string, line int) error {
	var file struct {
		ID   string  `json:"id"`
		Size float64 `json:"sizeInBytes"`
	}
	if err := w.value(line, "a file", &file); err != nil {
		return err
	}
	if file.Size < 0 || file.Size > mostBytes {
		return w.errorf(line, "file %.80q needs a sizeInBytes from 0 to 1EB", file.ID)
	}
	w.sizes[file.ID] = int64(file.Size)
	return nil
}

const mostBytes = 1e18

func (w *workflow) decodeRun(_ string, line int) error {
	run := &taskRun{line: line}
	w.runs = append(w.runs, run)
	if err := w.value(line, "a task", run); err != nil {
		return err
	}
	switch {
	case run.Runtime == nil || *run.Runtime < 0 || *run.Runtime > units.MaxDuration.Seconds():
		return w.errorf(line, "task %.80q needs a runtimeInSeconds from 0 to 1000 years", run.ID)
	case run.Cores < 0 || run.Cores > units.MaxNodes || run.Memory < 0 || run.Memory > mostBytes:
		return w.errorf(line, "task %.80q has a coreCount or a memoryInBytes that no machine has", run.ID)
	}
	return nil
}

// join gives each task its run, and the parents that name it as a child.
func (w *workflow) join() error {
	if w.tasks == nil {
		return w.errorf(0, "the workflow has no tasks under workflow.specification")
	}
	for _, run := range w.runs {
		t := w.byID[run.ID]
		if t == nil {
			return w.errorf(run.line, "the execution has a task %.80q, and the specification has not", run.ID)
		}
		if t.run != nil {
			return w.errorf(run.line, "the execution already has task %.80q on line %d", run.ID, t.run.line)
		}
		t.run = run
	}
	for _, t := range w.tasks {
		if t.run == nil {
			return w.errorf(t.line, "task %.80q has no run time, since workflow.execution does not list it", t.ID)
		}
		for _, id := range slices.Concat(t.Parents, t.Children) {
			if w.byID[id] == nil {
				return w.errorf(t.line, "task %.80q has the parent or child %.80q, which is no task", t.ID, id)
			}
		}
		for _, id := range t.Children {
			w.byID[id].Parents = append(w.byID[id].Parents, t.ID)
		}
	}
	return nil
}

// visit makes the job of a task, after those of its parents. Path holds the tasks that wait for it.
func (w *workflow) visit(t *task, path []string) error {
	path = append(path, t.ID)
	switch {
	case t.done:
		return nil
	case t.visiting:
		cycle := path[slices.Index(path, t.ID) : len(path)-1]
		return w.errorf(t.line, "these tasks wait for each other in a cycle: %s", badinput.List(cycle))
	}
	t.visiting = true
	slices.Sort(t.Parents)
	t.Parents = slices.Compact(t.Parents)
	for _, id := range t.Parents {
		if err := w.visit(w.byID[id], path); err != nil {
			return err
		}
		t.finish = max(t.finish, w.byID[id].finish)
	}
	e := w.entryOf(t)
	t.finish, t.done = min(t.finish+e.Job.Runtime, units.MaxDuration), true
	return w.job(e)
}

func (w *workflow) entryOf(t *task) *Entry {
	cores := max(int(math.Ceil(t.run.Cores)), 1)
	e := &Entry{Name: t.ID, Line: t.line, cpus: cores, Job: protocol.Job{
		Nodes: 1, Profile: WorkflowProfile, Work: protocol.Work{Runtime: protocol.Seconds(*t.run.Runtime)},
		Needs: &protocol.Needs{Resources: protocol.Resources{Cores: cores, Memory: int64(t.run.Memory)}, Exclusive: !w.Shared},
	}}
	if len(t.Parents) > 0 {
		e.hold = &hold{after: t.Parents}
	}
	if w.Transfers {
		e.Job.StageIn, e.Job.StageOut = w.bytesOf(t.Inputs, t), w.bytesOf(t.Outputs, t)
	}
	if w.Fetch {
		e.Job.Request = w.requestFor(t)
	}
	return e
}

// requestFor asks for those of a task's inputs that are not empty, or is nil.
func (w *workflow) requestFor(t *task) *protocol.Request {
	if w.bytesOf(t.Inputs, t) == 0 {
		return nil
	}
	r := new(protocol.Request)
	for _, id := range t.Inputs {
		if w.sizes[id] == 0 {
			continue
		}
		r.Inputs = append(r.Inputs, id)
		if !w.fetched[id] {
			w.fetched[id] = true
			w.facts.Files = append(w.facts.Files, protocol.File{Name: id, Bytes: w.sizes[id]})
		}
	}
	return r
}

func (w *workflow) bytesOf(files []string, t *task) (sum int64) {
	complete := true
	for _, id := range files {
		size, known := w.sizes[id]
		sum, complete = min(sum+size, mostBytes), complete && known
	}
	if !complete {
		w.approximate(t.line, "a file that the workflow gives no size, and that counts as empty")
	}
	return sum
}
