// Package koalatest has only tests: those that run KOALA, its runners and DYNACO as
// a whole, from scenarios. The cases that were worked out by hand are in
// emulate/testdata/cases.
package koalatest
