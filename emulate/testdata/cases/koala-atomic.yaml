# Two copies leave the store by 20. Site b refuses at 15, 18.75 and 20, and each time a is
# released. The job is then placed on a, which has the file, and on c, which gets it by 30.
# expect grid start=30 sites=a:4,c:4 size@16=0 size@27.5=8 requeues=1
version: 1
koala: {claiming: atomic}
platform: {sites: [{name: a, nodes: 4}, {name: b, nodes: 4}, {name: c, nodes: 4}, {name: store, nodes: 1}]}
files:
  - {name: atlas, size: 12.5GB, replicas: [store]}
jobs:
  - {id: grid, to: koala, runtime: 10s, components: [{nodes: 4}, {nodes: 4}], inputs: [atlas]}
  - {id: local, to: b, submit: 1s, nodes: 4, runtime: 100s}
