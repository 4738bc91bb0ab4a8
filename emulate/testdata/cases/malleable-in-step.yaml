# Site b has room for 3, so both components have 3. R needs one node of a more, so both shrink.
# expect M sites=a:3,b:3 size@15=4 size@25=6
# expect R start=10
version: 1
platform: {sites: [{name: a, nodes: 8}, {name: b, nodes: 3}]}
koala: {favour: waiting}
jobs:
  - {id: M, flop: 600G, components: [{site: a}, {site: b}], malleable: {max: 10, coupling: in-step}}
  - {id: R, submit: 10s, runtime: 10s, components: [{nodes: 6, site: a}]}
