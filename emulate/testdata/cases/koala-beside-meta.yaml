# The metascheduler sees that KOALA's job holds the faster site until 100.
# expect task start=1 finish=21 sites=b:1
version: 1
platform: {sites: [{name: a, nodes: 2, speed: 2Gf}, {name: b, nodes: 1}]}
jobs:
  - {id: grid, to: koala, nodes: 2, runtime: 100s}
  - {id: task, to: meta, submit: 1s, flop: 20G}
