# The metascheduler passes over sites whose nodes cannot hold a job, and predicts by free cores.
# expect G start=0 sites=b:1
# expect A start=0 sites=a:1
# expect B start=0 sites=a:1
# expect C start=0 sites=b:1
# expect D start=50 sites=b:1
# expect X state=REJECTED
version: 1
platform:
  sites:
    - {name: a, nodes: 1, cores: 4}
    - {name: b, nodes: 1, cores: 4, gpus: 1}
batch: {policy: fcfs}
jobs:
  - {id: G, to: meta, cores: 2, gpus: 1, runtime: 100s}
  - {id: A, to: meta, cores: 2, runtime: 100s}
  - {id: B, to: meta, cores: 2, runtime: 100s}
  - {id: C, to: meta, cores: 2, runtime: 50s}
  - {id: D, to: meta, submit: 1s, cores: 2, runtime: 10s}
  - {id: X, to: meta, cores: 1, gpus: 2, runtime: 10s}
