# S is backfilled and brings Ann to her limit. Her wide job then blocks nobody, so B starts at once.
# expect S start=1
# expect B start=1
version: 1
platform: {sites: [{name: a, nodes: 4}]}
batch: {policy: easy, limits: [{user: ann, jobs: 1}]}
jobs:
  - {id: A, nodes: 2, runtime: 100s}
  - {id: W, submit: 1s, user: ann, nodes: 4, runtime: 10s}
  - {id: B, submit: 1s, runtime: 500s}
  - {id: S, submit: 1s, user: ann, runtime: 50s}
