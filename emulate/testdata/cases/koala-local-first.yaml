# The two idle nodes are being saved for W, so the site keeps them from KOALA.
# expect W start=100
# expect grid start=110
version: 1
platform: {sites: [{name: a, nodes: 4}]}
batch: {local_first: true}
jobs:
  - {id: A, to: a, nodes: 2, runtime: 100s}
  - {id: W, to: a, submit: 1s, nodes: 4, runtime: 10s}
  - {id: grid, to: koala, submit: 2s, nodes: 2, runtime: 200s}
