# The order is the only part that changes. A priority still comes first.
# expect P start=100
# expect C start=190
# expect B start=200
version: 1
platform: {sites: [{name: a, nodes: 1}]}
batch: {policy: easy, order: shortest-first}
jobs:
  - {id: A, runtime: 100s}
  - {id: B, submit: 1s, runtime: 50s}
  - {id: C, submit: 2s, runtime: 10s}
  - {id: P, to: a, submit: 3s, runtime: 90s, priority: 1}
