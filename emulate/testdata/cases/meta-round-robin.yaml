# The sites take turns, but the one whose only computing node is too few is passed over.
# Nodes are numbered across the grid, front ends included.
# expect A allocated_resources=1
# expect B site=c
# expect C site=a
# expect D allocated_resources=4
# expect wide state=REJECTED
version: 1
platform: {sites: [{name: a, nodes: 3}, {name: b, nodes: 2}, {name: c, nodes: 3}]}
batch: {frontend_nodes: 1}
meta: {policy: round-robin}
jobs:
  - {id: A, runtime: 10s}
  - {id: B, nodes: 2, runtime: 10s}
  - {id: wide, nodes: 3, runtime: 10s}
  - {id: C, runtime: 10s}
  - {id: D, runtime: 10s}
