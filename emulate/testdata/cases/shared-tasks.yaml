# Tasks fill the lowest nodes that have room. With nodes, they lie on exactly that many.
# expect B start=0 sites=a:2
# expect C start=0 sites=a:1
# expect D start=50 sites=a:2
# expect E state=REJECTED
version: 1
platform: {sites: [{name: a, nodes: 3, cores: 4, memory: 8GB}]}
batch: {policy: fcfs}
jobs:
  - {id: A, cores: 3, runtime: 100s}
  - {id: B, tasks: 4, runtime: 50s}
  - {id: C, tasks: 2, nodes: 1, core_memory: 4GB, runtime: 200s}
  - {id: D, tasks: 2, nodes: 2, memory: 1GB, runtime: 10s}
  - {id: E, tasks: 4, core_memory: 5GB, runtime: 10s}
