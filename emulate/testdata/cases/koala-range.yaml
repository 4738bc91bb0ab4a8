# J starts with the seven nodes that R leaves, and keeps that size when R ends.
# expect J start=0 finish=100 size@5=7 size@50=7
# expect R start=0
version: 1
platform: {sites: [{name: a, nodes: 10}]}
jobs:
  - {id: J, to: koala, flop: 700G, components: [{nodes: 2, max_nodes: 8}]}
  - {id: R, to: koala, nodes: 3, runtime: 10s}
