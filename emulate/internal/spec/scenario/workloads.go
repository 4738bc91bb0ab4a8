package scenario

import (
	"cmp"
	"iter"

	"github.com/gridstage/gridstage/emulate/internal/base/seed"
	"github.com/gridstage/gridstage/emulate/internal/base/textfile"
	"github.com/gridstage/gridstage/emulate/internal/base/yamldoc"
	"github.com/gridstage/gridstage/emulate/internal/spec/platform"
	"github.com/gridstage/gridstage/emulate/internal/spec/workload"
	"github.com/gridstage/gridstage/protocol"
)

// Workload is a log, or a recipe for jobs.
type Workload struct {
	yamldoc.Place
	Name     string    `yaml:"name"`
	File     string    `yaml:"file"`
	Generate *Generate `yaml:"generate"`
	To       string    `yaml:"to"`
	// Limit takes only the first jobs.
	Limit int `yaml:"limit"`
	LogOptions
	Shape

	// Log is set for a file, unless the scenario was restored.
	Log *workload.Log

	to protocol.Address
	// dropsInputs is set if its jobs have inputs, and bypass KOALA.
	dropsInputs bool
	// slowest is the least speed among the sites at which its jobs may run.
	slowest   float64
	generator *workload.Generator
}

func (s *Scenario) checkWorkloads() error {
	taken := map[string]bool{inlineWorkload: len(s.Jobs) > 0}
	for i := range s.Workloads {
		w := &s.Workloads[i]
		if w.Has("file") == w.Has("generate") {
			return w.At("file").Errorf("a workload needs exactly one of file and generate")
		}
		if w.Limit < 0 {
			return w.At("limit").Errorf("limit cannot be negative")
		}
		w.Name = cmp.Or(w.Name, platform.Squeeze(textfile.Stem(w.File)), "workload")
		if err := platform.CheckName(w.At("name"), "workload", w.Name); err != nil {
			return err
		}
		if taken[w.Name] {
			return w.At("name").Errorf("two workloads are named %q; give this one another name", w.Name)
		}
		taken[w.Name] = true
		err := cmp.Or(w.checkLogOptions(), s.checkShape(w))
		if err == nil && w.Generate != nil {
			err = s.checkGenerate(w)
		} else if err == nil {
			w.to, err = s.destination(w.At("to"), w.To)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Feed is the jobs of one workload.
type Feed struct {
	Name  string
	Count int
	// Jobs ascend by submit time. They can be gone through more than once.
	Jobs iter.Seq2[protocol.Job, error]
	// To is the scheduler of the jobs that name none, if the feed has one.
	To protocol.Address
}

// Feeds returns the scenario's workloads, its own jobs among them.
func (s *Scenario) Feeds() []Feed {
	var feeds []Feed
	if len(s.Jobs) > 0 {
		feeds = append(feeds, Feed{Name: inlineWorkload, Count: len(s.Jobs), Jobs: func(yield func(protocol.Job, error) bool) {
			for i := range s.Jobs {
				if !yield(s.Jobs[i].resolved, nil) {
					return
				}
			}
		}})
	}
	for i := range s.Workloads {
		feeds = append(feeds, s.feed(&s.Workloads[i]))
	}
	return feeds
}

func (s *Scenario) feed(w *Workload) Feed {
	feed := Feed{Name: w.Name, To: w.to}
	if w.Log != nil {
		feed.Count = w.Log.Jobs
	} else if w.generator != nil {
		feed.Count = w.generator.Jobs
	}
	feed.Jobs = s.shaped(w, func(yield func(protocol.Job, error) bool) {
		for e, err := range s.entries(w) {
			if !yield(e.JobOf(w.Name, w.to), err) {
				return
			}
		}
	})
	return feed
}

// entries yields a workload's jobs with their partitions and estimates settled.
func (s *Scenario) entries(w *Workload) iter.Seq2[workload.Entry, error] {
	return func(yield func(workload.Entry, error) bool) {
		entries := func(func(workload.Entry, error) bool) {}
		if w.Log != nil {
			entries = w.Log.All()
		} else if w.generator != nil {
			entries = w.generator.All(seed.Rand(s.Seed, "workload "+w.Name))
		}
		var estimator *workload.Estimator
		if w.Estimates != nil {
			estimator = w.Estimates.estimator(w.slowest)
		}
		luck := seed.Rand(s.Seed, "estimates "+w.Name)
		partitions := s.partitionsToMatch(w)
		for e, err := range entries {
			e.Job.Terms = withinPartitions(e.Job.Terms, partitions)
			if estimator != nil {
				estimator.Estimate(&e, luck)
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// ExpectedJobs returns how many jobs the run will have, as far as that is known.
func (s *Scenario) ExpectedJobs() int {
	n := s.classifyJobs()
	for _, feed := range s.Feeds() {
		n += feed.Count
	}
	return n
}
