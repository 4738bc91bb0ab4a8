# Each job has a site of 4, of which a local job frees 3 at 10.
# "late" has 5 s left by then, and "serial" would gain only 4/2.5. "slow" takes one node.
# expect late finish=15 grows=0
# expect serial finish=100 grows=0
# expect slow size@11=2 finish=55
# expect eager size@11=4 finish=32.5
version: 1
platform: {sites: [{name: a, nodes: 4}, {name: b, nodes: 4}, {name: c, nodes: 4}, {name: d, nodes: 4}]}
koala:
  dynaco:
    rules: [{on: offer, remaining_below: 10s, do: decline}, {on: offer, gain_below: 2, do: decline}]
jobs:
  - {id: A, to: a, nodes: 3, runtime: 10s}
  - {id: B, to: b, nodes: 3, runtime: 10s}
  - {id: C, to: c, nodes: 3, runtime: 10s}
  - {id: D, to: d, nodes: 3, runtime: 10s}
  - {id: late, flop: 15G, malleable: {max: 4}}
  - {id: serial, flop: 100G, speedup: {amdahl: 0.5}, malleable: {max: 4}}
  - {id: slow, flop: 100G, malleable: {max: 4, rules: [{on: offer, do: accept, step: 1}]}}
  - {id: eager, flop: 100G, malleable: {max: 4}}
