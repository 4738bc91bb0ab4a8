package results

import (
	"fmt"
	"sort"
	"strconv"

	"github.com/gridstage/gridstage/protocol"
)

// Classification sums up the iterations of a run that classifies sites. Times
// are in seconds.
type Classification struct {
	Goal       protocol.Goal `json:"goal"`
	Method     string        `json:"method"`
	Alpha      float64       `json:"alpha"`
	Rho        float64       `json:"rho"`
	Iterations int           `json:"iterations"`

	MeanClasses float64 `json:"mean_classes"`
	// BaselineMakespan is that of the state of the art on the idle platform.
	BaselineMakespan float64 `json:"baseline_makespan"`
	MeanMakespan     float64 `json:"mean_makespan"`
	// Speedup is that of all the iterations together.
	Speedup    float64 `json:"speedup"`
	MaxSpeedup float64 `json:"max_speedup"`
	// FasterIterations counts those that beat the baseline by more than 1%.
	FasterIterations int `json:"faster_iterations"`

	// FailedTasks counts the results that a class did not deliver.
	FailedTasks        int     `json:"failed_tasks"`
	Copies             int     `json:"copies"`
	CopyNodeHours      float64 `json:"copy_node_hours"`
	Doubts             int     `json:"doubts"`
	UnnoticedAccidents int     `json:"unnoticed_accidents"`
	// Unstable says that the application was seen to differ from itself.
	Unstable bool `json:"unstable"`

	// Makespans has that of each iteration, for sweeps, which write no other file.
	Makespans []float64 `json:"makespans"`
}

// faster is the speed-up that counts as one. Below it is only staging.
const faster = 1.01

// A studyRecorder follows the iterations of the classifier.
type studyRecorder struct {
	*Study
	truth      truth
	iterations []*iteration
	// classes and pairs are those of the latest classification. Pairs is nil if no files are written.
	classes  []protocol.Class
	pairs    *pairList
	unstable bool
	tables   *studyTables // nil if no files are written
}

type iteration struct {
	number int
	// delivery is when the results came, and end when they had been refined.
	start, delivery, end protocol.Time
	delivered, ended     bool

	classes, sitesUsed, failed  int
	runs, copies, doubts        int
	copyTime                    float64 // of nodes, in microseconds
	confidence, finalConfidence float64
	unnoticed                   unnoticed
}

func (it *iteration) makespan() protocol.Duration { return it.delivery.Sub(it.start) }

func (s *studyRecorder) speedup(makespan float64) float64 {
	return float64(s.Baseline) / max(makespan, 1)
}

var (
	classifiedKind = (*protocol.Classified)(nil).Kind()
	deliveredKind  = (*protocol.Delivered)(nil).Kind()
	doubtedKind    = (*protocol.Doubted)(nil).Kind()
)

// newStudyRecorder returns nil for a run that classifies no sites.
func newStudyRecorder(dir string, run Run) (s *studyRecorder, err error) {
	if run.Study == nil {
		return nil, nil
	}
	s = &studyRecorder{Study: run.Study, truth: newTruth(run.Sites)}
	if dir != "" {
		s.tables, err = createStudyTables(dir)
	}
	return s, err
}

// observe takes a message from the classifier to the record.
func (s *studyRecorder) observe(e *protocol.Envelope) error {
	switch e.Kind {
	case classifiedKind:
		return handle(e, s.classify)
	case deliveredKind:
		return handle(e, s.deliver)
	case doubtedKind:
		return handle(e, s.doubt)
	}
	return nil
}

func handle[M any, P interface {
	*M
	protocol.Message
}](e *protocol.Envelope, f func(protocol.Time, P) error) error {
	m, err := protocol.Open[M, P](e)
	if err != nil {
		return err
	}
	return f(e.Time, m)
}

func (s *studyRecorder) iteration(batch string) (*iteration, error) {
	n, err := strconv.Atoi(batch)
	if err != nil || n < 1 || n > len(s.iterations) {
		return nil, fmt.Errorf("the classifier reports on iteration %q, which has not begun", batch)
	}
	return s.iterations[n-1], nil
}

func (s *studyRecorder) classify(now protocol.Time, m *protocol.Classified) error {
	next := len(s.iterations) + 1
	if m.Batch == strconv.Itoa(next) {
		s.iterations = append(s.iterations, &iteration{number: next, start: now})
	}
	s.classes = m.Classes
	if s.tables != nil {
		s.pairs = newPairList(m.Pairs)
	}
	return nil
}

func (s *studyRecorder) deliver(now protocol.Time, m *protocol.Delivered) error {
	it, err := s.iteration(m.Batch)
	if err != nil {
		return err
	}
	it.finalConfidence, it.sitesUsed, it.failed = 1, 0, 0
	for _, class := range m.Classes {
		it.finalConfidence = min(it.finalConfidence, class.Confidence)
		it.sitesUsed += len(class.Sites)
		for i := range class.Results {
			it.failed += bit(class.Results[i].Failed)
		}
	}
	if !it.delivered {
		it.delivered, it.delivery, it.confidence = true, now, it.finalConfidence
	}
	if !m.Final {
		return nil
	}
	it.ended, it.end, it.classes = true, now, len(s.classes)
	it.unnoticed, s.unstable = s.truth.accidents(m), m.Unstable
	return s.tables.addClasses(it.number, s.classes, s.pairs)
}

func (s *studyRecorder) doubt(_ protocol.Time, m *protocol.Doubted) error {
	it, err := s.iteration(m.Batch)
	if err != nil {
		return err
	}
	it.doubts += len(m.Results)
	it.unnoticed.reveal(m)
	return s.tables.addDoubts(it.number, len(s.iterations), m)
}

// count charges a job of the classifier to the iteration that submitted it.
func (s *studyRecorder) count(job *protocol.Job, o *protocol.Outcome) {
	next := sort.Search(len(s.iterations), func(i int) bool { return s.iterations[i].start > job.Submit })
	if next == 0 || o.Attempts == 0 {
		return
	}
	it := s.iterations[next-1]
	it.runs++
	if job.Profile != protocol.RoleTask {
		it.copies++
		for _, span := range o.Spans {
			it.copyTime += float64(float64(span.Nodes.Len()) * float64(span.End.Sub(span.Start)))
		}
	}
}

// close sums up the iterations that have ended. Their rows are written only
// now, because copies and doubts come after the end of an iteration.
func (s *studyRecorder) close() (*Classification, error) {
	c := &Classification{Goal: s.Goal, Method: s.Method, Alpha: s.Alpha, Rho: s.Rho, BaselineMakespan: s.Baseline.Seconds(), Unstable: s.unstable}
	var classes, total, copyTime float64
	for _, it := range s.iterations {
		if !it.ended {
			break
		}
		speedup := s.speedup(float64(it.makespan()))
		c.MaxSpeedup = max(c.MaxSpeedup, speedup)
		if speedup > faster {
			c.FasterIterations++
		}
		c.Iterations++
		c.FailedTasks += it.failed
		c.Copies += it.copies
		c.Doubts += it.doubts
		c.UnnoticedAccidents += len(it.unnoticed)
		c.Makespans = append(c.Makespans, it.makespan().Seconds())
		classes += float64(it.classes)
		total += float64(it.makespan())
		copyTime += it.copyTime
	}
	if c.Iterations > 0 {
		n := float64(c.Iterations)
		c.MeanClasses, c.MeanMakespan, c.Speedup = classes/n, total/n/float64(protocol.Second), s.speedup(total/n)
	}
	c.CopyNodeHours = copyTime / float64(protocol.Hour)
	return c, s.tables.close(s, s.iterations[:c.Iterations])
}
