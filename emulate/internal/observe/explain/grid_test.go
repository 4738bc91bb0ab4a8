package explain_test

import (
	"strings"
	"testing"

	"github.com/gridstage/gridstage/protocol"
)

// A line is one message of a trace that a test writes.
type line struct {
	seconds  float64
	from, to protocol.Address
	message  protocol.Message
}

func script(t *testing.T, lines ...line) string {
	return growing(t, func(yield func(*protocol.Envelope, error) bool) {
		for i, l := range lines {
			at := protocol.Time(protocol.Seconds(l.seconds))
			yield(&protocol.Envelope{Time: at, From: l.from, To: l.to, Seq: uint64(i + 1), Kind: l.message.Kind(), Message: l.message}, nil)
		}
	})
}

func submit(why string, jobs ...protocol.Job) *protocol.Submit {
	return &protocol.Submit{Jobs: jobs, Why: why}
}

func waiting(w protocol.Wait) *protocol.Waiting { return &protocol.Waiting{Jobs: []protocol.Wait{w}} }

func start(run protocol.Run) *protocol.Start { return &protocol.Start{Runs: []protocol.Run{run}} }

func succeeded(id protocol.JobID, attempts int) *protocol.Ended {
	return &protocol.Ended{Outcomes: []protocol.Outcome{{Job: id, State: protocol.Succeeded, Attempts: attempts}}}
}

func TestARealJobsWaitsAndRetriesOverTwoEpochs(t *testing.T) {
	const id, a, b, meta, record = "submitted!3", "batch/a", "batch/b", protocol.Meta, protocol.Record
	job, slot := protocol.Job{ID: id, To: meta, Nodes: 1, Work: protocol.Work{Command: &protocol.Command{}}}, protocol.NodeRange(0, 1)
	first := script(t,
		line{0, protocol.Operator, "site/a", &protocol.RealSiteConfig{Name: "a"}},
		line{1, protocol.Users, meta, submit("", job)},
		line{1, meta, record, waiting(protocol.Wait{Job: id, Why: "no site had a worker"})},
		line{2, protocol.Workers, "site/a", &protocol.WorkerChanged{Host: "h1", Nodes: slot}},
		line{2, meta, a, submit("it was idle", job)},
		line{2, a, record, waiting(protocol.Wait{Job: id, Why: "job submitted!2 was ahead"})},
		line{9, protocol.Workers, "site/a", &protocol.WorkerChanged{Host: "h1", Nodes: slot, Unavailable: "its disk is full"}},
		line{9, a, record, waiting(protocol.Wait{Job: id, Why: "no node was working"})},
		line{10, a, meta, &protocol.Returned{Jobs: []protocol.Job{job}, Why: "site b was idle"}},
		line{10, meta, b, submit("it was idle", job)},
		line{10, b, "site/b", start(protocol.Run{Job: id, Attempt: 1, Nodes: slot})},
		line{10, "site/b", protocol.Workers, &protocol.Launch{Job: id, Attempt: 1, Hosts: []string{"h2"}}},
		line{20, b, record, &protocol.Requeued{Job: id, Why: "it lost its worker"}},
		line{21, b, "site/b", start(protocol.Run{Job: id, Attempt: 2, Nodes: slot})},
	)
	job.Past = &protocol.Past{Attempts: 2}
	second := script(t,
		line{5, protocol.Workers, "site/b", &protocol.Outlived{Job: job, Exit: protocol.Exit{Job: id, State: protocol.Failed, Reason: "it exited with 1"}}},
		line{5, "site/b", record, &protocol.Requeued{Job: id, Why: "it had a retry left"}},
		line{5, "site/b", a, submit("", job)},
		line{6, a, "site/a", start(protocol.Run{Job: id, Attempt: 3, Nodes: slot})},
		line{7, a, record, succeeded(id, 3)},
	)
	story := mustTell(t, "3", []string{first, second},
		"Job 3 was in the grid for 2 epochs, was started 3 times on sites b and a, and succeeded.",
		"It waited because no site had a worker.", "A worker on h1 joined site a with 1 slot.", "It waited because job 2 was ahead",
		"took no new jobs: its disk is full.", "After 7s the reason changed: it now waited because no node was working",
		"Site a gave it back to the metascheduler because site b was idle.", "workers of site b, on h2.",
		"It was queued again because it lost its worker.", "After 1s in the queue it started again", "a new epoch",
		"in an earlier epoch came to its end because it exited with 1.", "queued again because it had a retry left.", "It succeeded.")
	if strings.Contains(story.String(), "submitted!") {
		t.Errorf("a submitted job has two names:\n%s", story)
	}
	mustTell(t, "3", []string{first, script(t)}, "may still be running on site b")
	mustTell(t, "3", []string{second}, "Job 3 was started 3 times")
}

func TestTheClassifiersRunsGoByTheirNumbers(t *testing.T) {
	const task, run, classifier, meta = "submitted!5", "submitted!5.c2", "classifier/app-1", "classifier/app-1/meta-2"
	class := protocol.Class{Sites: []string{"a", "b"}, Meta: meta}
	traces := []string{script(t,
		line{0, protocol.Users, classifier, &protocol.TaskBatch{
			Name: "b", Tasks: []protocol.Job{{ID: "submitted!4"}, {ID: task}}, Wave: 1, Method: protocol.Method{Name: "paper", Goal: "c1"},
		}},
		line{9, classifier, protocol.Record, &protocol.Classified{Classes: []protocol.Class{class}}},
		line{9, classifier, meta, submit("its class needs a result", protocol.Job{ID: run, Nodes: 1, Work: protocol.Work{Task: &protocol.Task{ID: task}}})},
		line{9, protocol.Users, protocol.Record, &protocol.Numbered{Jobs: []protocol.JobID{run}, As: []protocol.JobID{"submitted!7"}}},
		line{12, classifier, meta, &protocol.Cancel{Job: run, Why: "its batch was cancelled"}},
		line{12, meta, classifier, succeeded(run, 0)},
	)}
	for _, name := range []string{"7", "5.c2"} {
		mustTell(t, name, traces, "Job 7 ", "Its task, job 5, was handed to the classifier with the 2 tasks of batch b", "this was number 2",
			"because its class needs a result.", "served the class of sites a and b.", "withdrew it because its batch was cancelled.", "It succeeded.")
	}
	mustTell(t, "5", traces, "Job 5 is a task", "It was handed to the classifier", "submitted job 7 for it", "withdrew its job 7", "Its job 7 succeeded.")
}

func TestLimitsPrioritiesAndDates(t *testing.T) {
	const id, a, day = "log!2", "batch/a", 86400
	job := protocol.Job{
		ID: id, To: a, Nodes: 1, Terms: &protocol.Terms{User: "ann"}, Hold: &protocol.Hold{Until: protocol.Time(protocol.Day)},
		Needs: &protocol.Needs{Resources: protocol.Resources{Cores: 4, GPUs: 2}},
	}
	node := protocol.NodeRange(0, 1)
	share := []protocol.Share{{Nodes: node, Resources: protocol.Resources{Cores: 4}}}
	mustTell(t, "2", []string{script(t,
		line{0, protocol.Operator, a, &protocol.BatchConfig{Site: "a", Nodes: node, Origin: 946684800}},
		line{0, "source/log", a, submit("", protocol.Job{ID: "log!1"})},
		line{0, a, "site/a", start(protocol.Run{Job: "log!1", Attempt: 1, Nodes: node, Shares: share})},
		line{0, "source/log", protocol.Holder, submit("", job)},
		line{0, protocol.Holder, protocol.Record, waiting(protocol.Wait{Job: id, Reason: &protocol.Reason{Cause: protocol.NotBefore, Have: day * 1e6}})},
		line{day, protocol.Holder, a, submit("", job)},
		line{day, a, protocol.Record, waiting(protocol.Wait{
			Job: id, Reason: &protocol.Reason{Cause: protocol.OverJobs, Name: "user ann", Need: 2, Have: 1}, Score: &protocol.Score{Total: 130, Age: 30, QOS: 100},
		})},
		line{59*day + 19*3600, a, protocol.Record, waiting(protocol.Wait{Job: id, Reason: &protocol.Reason{Cause: protocol.LacksGPUs, Need: 1}})},
	)},
		"1 node with 4 cores and 2 GPUs (user ann), and was held", "it was held until 2000-01-02 00:00:00.", "After 1d nothing held it",
		"the limit of user ann", "Its priority was 130 (age 30, QOS 100).",
		"59d 19h  2000-02-29 19:00:00  After 58d 19h the reason changed", "GPUs", "held by job 1 (4 cores).")
}

func TestAWaitIsToldAgainOnlyWithNews(t *testing.T) {
	const id, a = "log!1", "batch/a"
	wait := func(ahead int) *protocol.Waiting {
		return waiting(protocol.Wait{Job: id, Why: "it was not its turn", Ahead: ahead})
	}
	text := mustTell(t, id, []string{script(t,
		line{0, "source/log", a, submit("", protocol.Job{ID: id})},
		line{0, a, protocol.Record, wait(2)}, line{1, a, protocol.Record, wait(2)}, line{2, a, protocol.Record, wait(1)},
	)}, "It waited", "2 jobs ahead", "It still waited", "1 job ahead").String()
	if strings.Count(text, "2 jobs ahead") != 1 || strings.Count(text, "It still waited") != 1 {
		t.Errorf("got\n%s", text)
	}
}
