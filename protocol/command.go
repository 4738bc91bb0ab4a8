package protocol

// Command is a program for real workers to run.
type Command struct{}
