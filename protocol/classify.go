package protocol

// Task identifies a computation, whichever site runs it.
type Task struct{}
