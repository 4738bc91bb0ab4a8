# M is offered 7 nodes of a and 3 of b, and picks what it can use. Only one component shrinks for R.
# expect M sites=a:4,b:2 size@15=4 size@25=6
# expect R start=10
version: 1
platform: {sites: [{name: a, nodes: 7}, {name: b, nodes: 3}]}
koala: {favour: waiting}
jobs:
  - {id: M, flop: 600G, components: [{site: a}, {site: b}], malleable: {max: 10, sizes: pow2, coupling: pool}}
  - {id: R, submit: 10s, runtime: 10s, components: [{nodes: 4, site: a}]}
