# Site b refuses at 15. The job keeps a, and moves the other component to c. The copy to a has
# 5 s to go at half the uplink; the one to c then needs 7.5 s more by itself.
# expect grid start=27.5 sites=a:4,c:4 size@16=4 requeues=0
version: 1
koala: {claiming: incremental}
platform: {sites: [{name: a, nodes: 4}, {name: b, nodes: 4}, {name: c, nodes: 4}, {name: store, nodes: 1}]}
files:
  - {name: atlas, size: 12.5GB, replicas: [store]}
jobs:
  - {id: grid, to: koala, runtime: 10s, components: [{nodes: 4}, {nodes: 4}], inputs: [atlas]}
  - {id: local, to: b, submit: 1s, nodes: 4, runtime: 100s}
