// Package koalatest has only tests: those that run KOALA, its runners and DYNACO as
// a whole, from scenarios. The cases that were worked out from the rules are in
// emulate/testdata/cases.
package koalatest
