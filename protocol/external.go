package protocol

// External is the port to the schedulers that run outside, in any language.
const External Address = World + "/external"

// Question asks a scheduler outside for one decision. Its Answer comes in the
// next step.
type Question struct {
	Scheduler string `msgpack:"scheduler"`
	// Line is the JSON that the scheduler reads.
	Line string `msgpack:"line"`
}

// Answer is what a scheduler outside wrote, unchecked, or else why it wrote
// nothing. Either is an input, so a replay also fails where the run did.
type Answer struct {
	Line string `msgpack:"line"`
	// Fault completes a sentence that begins with the scheduler's name.
	Fault string `msgpack:"fault"`
}

// Kind implements Message.
func (*Question) Kind() string { return "question" }

// Kind implements Message.
func (*Answer) Kind() string { return "answer" }
