# The store sends 1000 MB/s. Site a takes only 100, so the copies to b and c get 450 each.
# That to b ends at 2; c has 1800 MB left, which take 2 s at 900. A has 100 MB/s throughout.
# expect A start=10
# expect B start=2
# expect C start=4
version: 1
platform:
  sites:
    - {name: store, nodes: 1, uplink: 8Gbps}
    - {name: a, nodes: 1, uplink: 800Mbps}
    - {name: b, nodes: 1}
    - {name: c, nodes: 1}
files:
  - {name: x, size: 1000MB, replicas: [store]}
  - {name: y, size: 900MB, replicas: [store]}
  - {name: z, size: 2700MB, replicas: [store]}
jobs:
  - {id: A, runtime: 1s, components: [{site: a}], inputs: [x]}
  - {id: B, runtime: 1s, components: [{site: b}], inputs: [y]}
  - {id: C, runtime: 1s, components: [{site: c}], inputs: [z]}
