# C comes after B, and is served first.
# expect C start=100
# expect B start=110
version: 1
platform: {sites: [{name: a, nodes: 4}]}
jobs:
  - {id: A, to: koala, nodes: 4, runtime: 100s}
  - {id: B, to: koala, submit: 1s, nodes: 4, runtime: 10s}
  - {id: C, to: koala, submit: 2s, nodes: 4, runtime: 10s, priority: 1}
