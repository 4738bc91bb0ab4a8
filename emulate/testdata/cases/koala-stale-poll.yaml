# The site is free from 10, which KOALA learns at 60. At 80 it still believes that, so B is
# placed and refused. The site is free again from 100, which KOALA learns at 120.
# expect A start=60 requeues=0
# expect B start=120 requeues=1
version: 1
platform: {sites: [{name: a, nodes: 4}]}
koala: {poll: 60s}
jobs:
  - {id: early, to: a, nodes: 4, runtime: 10s}
  - {id: A, to: koala, submit: 5s, nodes: 4, runtime: 5s}
  - {id: late, to: a, submit: 70s, nodes: 4, runtime: 30s}
  - {id: B, to: koala, submit: 80s, nodes: 4, runtime: 5s}
