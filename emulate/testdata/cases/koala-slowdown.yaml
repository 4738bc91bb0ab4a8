# Four nodes at the pace of the slower site take 100 s, times 1.5. On one site there is no slowdown.
# expect spread finish=150
# expect whole finish=50
version: 1
platform: {sites: [{name: a, nodes: 6, speed: 2Gf}, {name: b, nodes: 2}]}
koala: {slowdown: 1.5}
jobs:
  - {id: spread, flop: 400G, components: [{nodes: 2, site: a}, {nodes: 2, site: b}]}
  - {id: whole, flop: 400G, components: [{nodes: 2, site: a}, {nodes: 2, site: a}]}
