# Worst fit would give a to the larger component, and leave no room for the one that needs it.
# expect J start=0 sites=a:3,b:4
version: 1
platform: {sites: [{name: a, nodes: 5}, {name: b, nodes: 4}]}
jobs:
  - {id: J, to: koala, runtime: 10s, components: [{nodes: 4}, {nodes: 3, site: a}]}
