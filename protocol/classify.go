package protocol

// Task identifies a computation, whichever site runs it. Each run of a task is
// a job of its own.
type Task struct {
	ID JobID `msgpack:"id"`
}

// Goal says which results of a batch of tasks are wanted.
type Goal string

// The paper's configurations.
const (
	AllResults Goal = "c1"
	OneResult  Goal = "c2"
	AnyResult  Goal = "c3"
)

// The names of the methods.
const (
	Baseline = "baseline"
	Paper    = "paper"
	Informed = "informed"
)

// Method says how the classifier runs a batch of tasks.
type Method struct {
	// Name is Baseline, Paper or Informed.
	Name string `msgpack:"name"`
	Goal Goal   `msgpack:"goal"`
	// Alpha is the least probability of no accident between two sites of a class.
	Alpha float64 `msgpack:"alpha"`
	// Site computes the result that C2 wants. The default is the first by name.
	Site string `msgpack:"site"`
	// Oracle ranks the classes for C3. The default is "total-power".
	Oracle string `msgpack:"oracle"`
	// Parts count only for Informed.
	Parts Parts `msgpack:"parts"`
}

// Parts are what the informed method adds to the paper's. Each is off at zero.
type Parts struct {
	// Budget is how many copies, for each task, may go to idle sites.
	Budget float64 `msgpack:"budget"`
	// Fingerprints keeps sites with one fingerprint together until they differ.
	Fingerprints bool `msgpack:"fingerprints"`
	// Audit is how many tasks of each wave run on every site of a class.
	Audit int `msgpack:"audit"`
	// Review lists the results that an accident puts in doubt, and computes
	// those of the running batch again.
	Review bool `msgpack:"review"`
	// Target is the confidence that copies are to reach after the delivery.
	Target float64 `msgpack:"target"`
	// Repeats is how many tasks of each wave run twice on one site.
	Repeats int `msgpack:"repeats"`
	// Fewest searches for fewer classes than Algorithm 1 finds.
	Fewest bool `msgpack:"fewest"`
	// Agreement keeps sites together, until they differ, that have agreed for far
	// longer than any two sites that differ could be expected to.
	Agreement bool `msgpack:"agreement,omitempty"`
}

// DefaultParts returns the parts of the informed method as they are by default.
func DefaultParts() Parts {
	return Parts{Budget: 2, Fingerprints: true, Audit: 10, Review: true, Repeats: 2, Fewest: true}
}

// ClassifierConfig spawns the classifier.
type ClassifierConfig struct {
	Sites []SiteInfo `msgpack:"sites"`
	// Policy is that of the metaschedulers.
	Policy string `msgpack:"policy"`
	// Upgrades clears the history of a site that is upgraded, or whose
	// fingerprint changes.
	Upgrades bool `msgpack:"upgrades"`
	// Known is what an earlier classifier has observed.
	Known []Observations `msgpack:"known"`
	// Past has the batches that an earlier classifier has delivered, for review.
	Past []PastBatch `msgpack:"past"`
	// Study makes the classifier submit batches to itself, and stop after them.
	Study *Study `msgpack:"study"`
}

// PastBatch is what is left of a delivered batch: which sites were taken to
// compute alike, and what was known against that.
type PastBatch struct {
	Name        string  `msgpack:"name"`
	Application string  `msgpack:"application"`
	Owner       Address `msgpack:"owner"`
	Method      Method  `msgpack:"method"`
	// Classes lists the sites of each class that was used.
	Classes [][]string `msgpack:"classes"`
	// Sites have the fingerprints of that time, and Differed the accidents.
	Sites    []SiteInfo `msgpack:"sites"`
	Differed []Pair     `msgpack:"differed"`
}

// StudyWorkload is the workload of the tasks of a Study.
const StudyWorkload = "classify"

// Study is the paper's experiment: batches of like tasks, one after the other.
// Each is named by its iteration, from "1".
type Study struct {
	Method     Method `msgpack:"method"`
	Iterations int    `msgpack:"iterations"`
	Tasks      int    `msgpack:"tasks"`
	// Task is the model of every task.
	Task Job `msgpack:"task"`
	// Pause separates the end of an iteration from the start of the next.
	Pause Duration `msgpack:"pause"`
}

// TaskBatch hands tasks to the classifier, which answers with Delivered.
//
// A run of the task "w!t" is the job "w!t.c2" if it computes the result of
// class 2, and the job "w!t.r5" if it is the task's fifth run and any other.
// Its Profile says which of the Role constants it serves.
type TaskBatch struct {
	Name string `msgpack:"name"`
	// Application names the observations that the batch uses and adds to.
	Application string `msgpack:"application"`
	// Owner gets the messages about the batch. The default is Record.
	Owner  Address `msgpack:"owner"`
	Method Method  `msgpack:"method"`
	// Tasks have ids that no other job has had.
	Tasks []Job `msgpack:"tasks"`
	// Wave is how many more tasks each classification admits. Zero is all.
	Wave int `msgpack:"wave"`
	// Fingerprint is what Method.Site had when it ran the study to replicate.
	Fingerprint string `msgpack:"fingerprint"`
	// DryRun asks for a Prediction, and runs nothing.
	DryRun bool `msgpack:"dry_run"`
	// InTurn makes the batch wait until the application's earlier ones have ended.
	InTurn bool `msgpack:"in_turn"`
	// Seed, if set, decides which tasks are drawn for audits and repeats. A batch that
	// is begun again with its seed then has a use for the Earlier runs.
	Seed    uint64       `msgpack:"seed"`
	Earlier []EarlierRun `msgpack:"earlier"`
}

// EarlierRun is a run that an earlier classifier has ordered. It takes the place of
// a new run of its task that could go to its site.
type EarlierRun struct {
	Task JobID `msgpack:"task"`
	Job  JobID `msgpack:"job"`
	// Fingerprint is the one that Site had when the run started.
	Site        string `msgpack:"site"`
	Fingerprint string `msgpack:"fingerprint"`
	// State is empty for a run whose Ended is still to come.
	State  State  `msgpack:"state"`
	Result string `msgpack:"result"`
}

// The roles of a task's runs. All but the first are copies.
const (
	RoleTask   = "task"   // computes the result of a class
	RoleRedo   = "redo"   // does so again, after the classes have changed
	RoleAudit  = "audit"  // checks a site against its class
	RoleRepeat = "repeat" // checks a site against itself
	RoleSpare  = "spare"  // gathers observations on an idle site
	RoleRefine = "refine" // raises the confidence after the delivery
)

// CancelBatch ends a batch with the results that it has so far.
type CancelBatch struct {
	Batch string `msgpack:"batch"`
}

// Classify asks the classifier what the classes would be for a number of tasks.
// It answers the sender with Classified.
type Classify struct {
	Application string `msgpack:"application"`
	Method      Method `msgpack:"method"`
	Tasks       int    `msgpack:"tasks"`
	// Real asks about the real sites, and not the emulated ones.
	Real bool `msgpack:"real"`
}

// Classified is a classification. A batch has one for each wave, and one more
// each time that an accident or an upgrade overturns the last.
type Classified struct {
	Batch   string  `msgpack:"batch"`
	Classes []Class `msgpack:"classes"`
	// Pairs is empty for the baseline, which observes nothing.
	Pairs []Pair `msgpack:"pairs"`
	// Reason says why a Classify has no answer.
	Reason string `msgpack:"reason"`
}

// Class is a set of sites that are taken to compute the same results.
type Class struct {
	Sites []string `msgpack:"sites"`
	// Reference stands for the class: C2's site, or else the most powerful.
	// Fingerprint is its own.
	Reference   string `msgpack:"reference"`
	Fingerprint string `msgpack:"fingerprint"`
	// Used says that the goal wants the results of the class.
	Used bool    `msgpack:"used"`
	Meta Address `msgpack:"meta"`
}

// Pair is what is known of two sites, in the terms of the paper's Equation 2.
type Pair struct {
	A string `msgpack:"a"`
	B string `msgpack:"b"`
	// TasksA and TasksB count the tasks of each, Shared those of both, and
	// Accidents those of them with different results.
	TasksA    int `msgpack:"tasks_a"`
	TasksB    int `msgpack:"tasks_b"`
	Shared    int `msgpack:"shared"`
	Accidents int `msgpack:"accidents"`
	// Unseen is N': the tasks to come, and those that only one of them has run.
	Unseen     int     `msgpack:"unseen"`
	P          float64 `msgpack:"p"`
	Compatible bool    `msgpack:"compatible"`
	Why        string  `msgpack:"why"`
}

// Delivered holds the results of a batch. One that is not Final is followed by
// another, once copies have raised the confidence.
type Delivered struct {
	Batch   string         `msgpack:"batch"`
	Classes []ClassResults `msgpack:"classes"`
	Final   bool           `msgpack:"final"`
	// Unstable says that the application has differed from itself on one site.
	Unstable bool   `msgpack:"unstable"`
	Warning  string `msgpack:"warning"`
	// Reason says why the batch was refused or cut short.
	Reason string `msgpack:"reason"`
}

// ClassResults are the results of one class that was used.
type ClassResults struct {
	Class
	// Confidence is the least, over the pairs of sites, of the probability that
	// no accident hides among the tasks that only one of the two has run.
	Confidence float64      `msgpack:"confidence"`
	Results    []TaskResult `msgpack:"results"`
}

// TaskResult is one run of a task.
type TaskResult struct {
	Batch  string `msgpack:"batch"`
	Task   JobID  `msgpack:"task"`
	Job    JobID  `msgpack:"job"`
	Site   string `msgpack:"site"`
	Start  Time   `msgpack:"start"`
	Failed bool   `msgpack:"failed"`
	Result string `msgpack:"result"`
}

// Doubted says that a site has differed from a class that it was in for a batch.
// If the batch is still running, its Delivered will not rest on that class.
type Doubted struct {
	Application string `msgpack:"application"`
	Batch       string `msgpack:"batch"`
	Site        string `msgpack:"site"`
	// Against are the sites that it has differed from.
	Against []string `msgpack:"against"`
	Why     string   `msgpack:"why"`
	// Results are those that it computed for the class, and that no other site
	// of the class has confirmed.
	Results []TaskResult `msgpack:"results"`
	// Whole says that the batch's runs are forgotten, so that Results is empty, and
	// all that the site computed for it is in doubt.
	Whole bool `msgpack:"whole"`
}

// Prediction answers a dry run. It assumes that no task fails, and that sites
// differ only where they have differed before.
type Prediction struct {
	Batch string `msgpack:"batch"`
	// Runs counts all jobs, and Copies those among them that are copies.
	Runs   int `msgpack:"runs"`
	Copies int `msgpack:"copies"`
	// Sites are those that would run any.
	Sites []string `msgpack:"sites"`
	// Delivered is the last delivery, without its results.
	Delivered Delivered `msgpack:"delivered"`
}

// Observations are all that a classifier has learnt about one application. It
// sends them to the owner of a batch after each wave and each upgrade, and each
// replaces the last.
type Observations struct {
	Application string        `msgpack:"application"`
	Sites       []SiteHistory `msgpack:"sites"`
	// Pairs have only their names, Shared and Accidents.
	Pairs    []Pair `msgpack:"pairs"`
	Unstable bool   `msgpack:"unstable"`
}

// SiteHistory is what one site has run of an application.
type SiteHistory struct {
	Name        string `msgpack:"name"`
	Tasks       int    `msgpack:"tasks"`
	Fingerprint string `msgpack:"fingerprint"`
	// Stale says that the site was upgraded and has kept its fingerprint, which
	// therefore no longer describes it.
	Stale bool `msgpack:"stale"`
}

// Upgraded tells the classifier that a site's software or hardware has changed.
type Upgraded struct {
	Site        string `msgpack:"site"`
	Fingerprint string `msgpack:"fingerprint"`
}

// Kind implements Message.
func (*ClassifierConfig) Kind() string { return "classifier" }

// Kind implements Message.
func (*TaskBatch) Kind() string { return "task-batch" }

// Kind implements Message.
func (*CancelBatch) Kind() string { return "cancel-batch" }

// Kind implements Message.
func (*Classify) Kind() string { return "classify" }

// Kind implements Message.
func (*Classified) Kind() string { return "classified" }

// Kind implements Message.
func (*Delivered) Kind() string { return "delivered" }

// Kind implements Message.
func (*Doubted) Kind() string { return "doubted" }

// Kind implements Message.
func (*Prediction) Kind() string { return "prediction" }

// Kind implements Message.
func (*Observations) Kind() string { return "observations" }

// Kind implements Message.
func (*Upgraded) Kind() string { return "upgraded" }
