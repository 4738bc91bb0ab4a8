# KOALA claims only nodes with no job, and no job joins a claimed node. Its jobs can depend and be depended on.
# expect K start=100 finish=150
# expect B start=150
# expect L start=170
version: 1
platform: {sites: [{name: a, nodes: 2, cores: 4}]}
batch: {policy: fcfs}
jobs:
  - {id: A, to: a, cores: 1, runtime: 100s}
  - {id: K, to: koala, submit: 1s, nodes: 2, runtime: 50s}
  - {id: B, to: a, submit: 110s, cores: 1, runtime: 20s}
  - {id: L, to: koala, nodes: 1, runtime: 10s, after: [K, B]}
