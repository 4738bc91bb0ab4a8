package api

import (
	"slices"

	"github.com/gridstage/gridstage/protocol"
)

// The calls about studies.
var (
	// Predict takes a blob of a Submission with a Plan, and runs nothing.
	Predict = Method[Blob, Forecast]("predict")
	Classes = Method[ClassQuery, []Classification]("classes")
)

// Plan makes the jobs of a submission the tasks of a study. A task does not run
// itself: the classifier orders runs of it, and each run is a job.
type Plan struct {
	// Application names the observations that the study uses and adds to.
	Application string                `msgpack:"application"`
	Method      protocol.Method       `msgpack:"method"`
	Rules       protocol.CompareRules `msgpack:"rules"`
	// Wave is how many tasks run between two classifications. Zero leaves it to the grid.
	Wave int `msgpack:"wave"`
	// Replicate names the batch whose results C2 wants.
	Replicate string `msgpack:"replicate"`
}

// Study is the ledger's record of the tasks that were submitted together.
type Study struct {
	// ID is that of its first task. The others follow it.
	ID    ID     `msgpack:"id"`
	Tasks int    `msgpack:"tasks"`
	Batch string `msgpack:"batch"`
	Plan  Plan   `msgpack:"plan"`
	// Expected is the fingerprint that C2's site had in the batch to replicate.
	Expected string `msgpack:"expected"`
	// Sites are the real ones as they are, or were at the delivery.
	Sites []protocol.SiteInfo `msgpack:"sites"`

	Delivered bool    `msgpack:"delivered"`
	Classes   []Class `msgpack:"classes"`
	Warning   string  `msgpack:"warning"`
	// Differed has the pairs of sites that had accidents at the delivery.
	Differed []protocol.Pair `msgpack:"differed"`
	// Pruned removes the record.
	Pruned bool `msgpack:"pruned"`
}

// Copy returns a record that does not change when s does.
func (s *Study) Copy() Study {
	c := *s
	c.Classes = slices.Clone(s.Classes)
	for i := range c.Classes {
		c.Classes[i].Answers = slices.Clone(c.Classes[i].Answers)
	}
	return c
}

// Class is a set of sites whose results a study has delivered.
type Class struct {
	// Name is that of the site which stands for the class.
	Name       string   `msgpack:"name"`
	Sites      []string `msgpack:"sites"`
	Confidence float64  `msgpack:"confidence"`
	// Answers has one for each task, in order.
	Answers []Answer `msgpack:"answers"`
}

// Answer is the run that stands for a task in a class. Run is 0 if none does.
type Answer struct {
	Run  ID     `msgpack:"run" json:"run,string"`
	Site string `msgpack:"site" json:"site"`
	// Digest is empty if the run failed.
	Digest string `msgpack:"digest" json:"digest"`
	// Doubt completes "The result is in doubt because ...".
	Doubt string `msgpack:"doubt" json:"doubt"`
}

// Finding is an Answer with what a user needs to judge it.
type Finding struct {
	Class      string        `msgpack:"class" json:"class"`
	Sites      []string      `msgpack:"sites" json:"sites"`
	Confidence float64       `msgpack:"confidence" json:"confidence"`
	Goal       protocol.Goal `msgpack:"goal" json:"goal"`
	Warning    string        `msgpack:"warning" json:"warning,omitempty"`
	Answer     `msgpack:"answer,noinline"`
}

// Forecast is what a study would take, and give.
type Forecast struct {
	// Tasks leaves out those that the batch has already.
	Tasks      int                 `msgpack:"tasks"`
	Plan       Plan                `msgpack:"plan"`
	Prediction protocol.Prediction `msgpack:"prediction"`
	Notes      []string            `msgpack:"notes"`
}

// ClassQuery asks what the classes would be for one more wave.
type ClassQuery struct {
	// Name is that of an application or a batch. Empty asks for all applications.
	Name string `msgpack:"name"`
	// Alpha and Tasks default to the alpha and the wave of the application's last study.
	Alpha float64 `msgpack:"alpha"`
	Tasks int     `msgpack:"tasks"`
}

// DefaultAlpha is the paper's highest.
const DefaultAlpha = 0.9

// Classification is what is known of the real sites for one application.
type Classification struct {
	Application string              `msgpack:"application"`
	Method      protocol.Method     `msgpack:"method"`
	Tasks       int                 `msgpack:"tasks"`
	Unstable    bool                `msgpack:"unstable"`
	Classified  protocol.Classified `msgpack:"classified"`
}
