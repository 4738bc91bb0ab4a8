# The nodes are reserved from 10 to 20. A local job that ends by then may use them; a long one waits.
# expect grid start=10 size@9=0 requeues=0
# expect long start=20
# expect short start=2
version: 1
platform: {sites: [{name: a, nodes: 4, batch: {advance_reservations: true}}, {name: store, nodes: 1}]}
files:
  - {name: atlas, size: 12.5GB, replicas: [store]}
jobs:
  - {id: grid, to: koala, nodes: 4, runtime: 10s, inputs: [atlas]}
  - {id: long, to: a, submit: 1s, nodes: 4, runtime: 100s}
  - {id: short, to: a, submit: 2s, nodes: 4, runtime: 8s}
