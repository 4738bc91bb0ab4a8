# M loses two nodes at 25, and goes on from the point at 20: 5 s to resize, and 320 Gflop on two.
# expect M finish=190 size@26=2 attempts=1
version: 1
platform: {sites: [{name: a, nodes: 4}]}
jobs:
  - {id: M, flop: 400G, malleable: {min: 2, max: 4, resize_cost: 5s, adapt_every: 10s}}
events:
  - {at: 25s, fail: {site: a, nodes: 0-1}}
