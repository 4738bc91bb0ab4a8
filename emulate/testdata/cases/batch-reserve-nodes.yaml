# B reserves nodes 0 to 2 for when A ends. C would outlast that time, so it takes
# node 3, and not node 2, which is the lowest free one.
# expect A start=0 allocated_resources=0-1
# expect B start=100 allocated_resources=0-2
# expect C start=2 allocated_resources=3
platform: {sites: [{name: a, nodes: 4}]}
batch: {policy: easy, reserve: nodes}
jobs:
  - {id: A, submit: 0, nodes: 2, runtime: 100}
  - {id: B, submit: 1, nodes: 3, runtime: 100}
  - {id: C, submit: 2, nodes: 1, runtime: 500}
