# The file takes 10 s. The claim at 7.5 is refused; the next comes after 0.75 of the rest.
# expect grid start=10 size@9.374=0 size@9.375=4 requeues=0
version: 1
platform: {sites: [{name: a, nodes: 4}, {name: store, nodes: 1}]}
files:
  - {name: atlas, size: 12.5GB, replicas: [store]}
jobs:
  - {id: grid, to: koala, nodes: 4, runtime: 10s, inputs: [atlas]}
  - {id: local, to: a, submit: 7s, nodes: 4, runtime: 2s}
