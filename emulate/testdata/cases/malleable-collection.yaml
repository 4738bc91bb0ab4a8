# Each job starts on 2 nodes and gains 6 at 20. On b, every node takes 2 s to submit: the start comes
# at 4, and the new nodes can be used from 32. 40 + 360 Gflop on a, and 56 + 344 on b.
# expect native start=0 finish=65
# expect collection start=4 finish=75 size@20=8
version: 1
platform:
  sites:
    - {name: a, nodes: 8}
    - {name: b, nodes: 8, batch: {resizing: collection, submit_cost: 2s}}
jobs:
  - {id: A, to: a, nodes: 6, runtime: 20s}
  - {id: B, to: b, nodes: 6, runtime: 20s}
  - {id: native, flop: 400G, malleable: {min: 2, max: 8}}
  - {id: collection, flop: 400G, malleable: {min: 2, max: 8}}
