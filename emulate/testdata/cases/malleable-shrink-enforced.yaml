# M declines to shrink at 10, and loses the nodes at 40. It goes back to its point at 25, and
# grows again at its next point, 65: 100 + 50 + 250 Gflop.
# expect R start=40 finish=50
# expect M size@39=4 size@40=2 finish=127.5
version: 1
platform: {sites: [{name: a, nodes: 4}]}
koala: {favour: waiting, shrink_deadline: 30s}
jobs:
  - {id: M, flop: 400G, malleable: {min: 2, max: 4, adapt_every: 25s, rules: [{on: shrink, do: decline}]}}
  - {id: R, to: koala, submit: 10s, nodes: 2, runtime: 10s}
