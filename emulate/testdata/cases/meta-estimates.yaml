# By true durations a is free first, but by walltimes b is. B finds that a's job has ended early.
# C is booked on a for its walltime, so D queues on b, though C takes only a second.
# expect A start=100 sites=b:1
# expect B start=20 sites=a:1
# expect C start=30 sites=a:1
# expect D start=110 sites=b:1
version: 1
platform: {sites: [{name: a, nodes: 1}, {name: b, nodes: 1}]}
meta: {estimates: true}
jobs:
  - {id: X, to: a, runtime: 10s, walltime: 1h}
  - {id: Y, to: b, runtime: 100s, walltime: 100s}
  - {id: A, to: meta, submit: 1s, runtime: 10s}
  - {id: B, to: meta, submit: 20s, runtime: 1s}
  - {id: C, to: meta, submit: 30s, runtime: 1s, walltime: 1h}
  - {id: D, to: meta, submit: 30s, runtime: 1s}
