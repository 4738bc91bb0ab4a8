package protocol

// SourceConfig spawns the source of one workload.
type SourceConfig struct{}

// NextPage asks the Loader for the sender's next Page.
type NextPage struct{}

// Page is a part of a workload.
type Page struct {
	// Jobs ascend by submit time, also from page to page.
	Jobs []Job `msgpack:"jobs"`
	// Cancels are the scenario's cancellations of these jobs.
	Cancels []PlannedCancel `msgpack:"cancels"`
	Last    bool            `msgpack:"last"`
}

// PlannedCancel is a Cancel that a source has to send.
type PlannedCancel struct {
	At  Time    `msgpack:"at"`
	To  Address `msgpack:"to"`
	Job JobID   `msgpack:"job"`
}

// Kind implements Message.
func (*SourceConfig) Kind() string { return "source" }

// Kind implements Message.
func (*NextPage) Kind() string { return "next-page" }

// Kind implements Message.
func (*Page) Kind() string { return "page" }
