// Package storefaults has only tests. They run the real commands on a store that
// fails: a cluster that changes its leader, a disk or an account that fills, a bus
// that refuses, and data that is damaged. They know nothing of how the grid copes.
//
// With -first they run the first release, which shows that each of them can fail.
package storefaults
