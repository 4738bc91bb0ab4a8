// Package inputtest holds the tests that follow a user's log, workflow or platform
// from its file to the results of a run.
package inputtest
