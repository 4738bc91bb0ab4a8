# M claims two nodes at 25. Its first process is then at 31, so all agree on the point at 40.
# It resizes until 45: 80 Gflop are done, and 320 take 80 s.
# expect M finish=125 size@24=2 size@25=4 grows=1
version: 1
platform: {sites: [{name: a, nodes: 4}]}
jobs:
  - {id: R, to: koala, nodes: 2, runtime: 25s}
  - {id: M, flop: 400G, malleable: {min: 2, max: 4, resize_cost: 5s, adapt_every: 10s, drift: 6s}}
