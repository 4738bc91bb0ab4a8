# S would fit at 2 and keep W waiting until 202.
# expect W start=100
# expect S start=110
version: 1
platform: {sites: [{name: a, nodes: 4}]}
koala: {hold_back: true}
jobs:
  - {id: A, to: koala, nodes: 2, runtime: 100s}
  - {id: W, to: koala, submit: 1s, nodes: 4, runtime: 10s}
  - {id: S, to: koala, submit: 2s, nodes: 2, runtime: 200s}
