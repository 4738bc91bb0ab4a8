# A and B share 100 MB/s from the hub to the west, once 1 s of latency has passed. C goes the
# other way and has that direction to itself. D takes the replica in its own domain.
# expect A start=3
# expect B start=4
# expect C start=2
# expect D start=0.08
version: 1
platform:
  sites:
    - {name: a, nodes: 4, domain: west}
    - {name: b, nodes: 4, domain: east}
    - {name: c, nodes: 4, domain: north}
    - {name: d, nodes: 4, domain: north}
    - {name: e, nodes: 4, domain: north}
  links:
    - {from: west, to: hub, bandwidth: 800Mbps, latency: 1s}
    - {from: east, to: hub}
    - {from: north, to: hub}
files:
  - {name: w, size: 100MB, replicas: [a]}
  - {name: x, size: 100MB, replicas: [b]}
  - {name: y, size: 200MB, replicas: [c]}
  - {name: z, size: 100MB, replicas: [a, e]}
jobs:
  - {id: A, runtime: 1s, components: [{site: a}], inputs: [x]}
  - {id: B, runtime: 1s, components: [{site: a}], inputs: [y]}
  - {id: C, runtime: 1s, components: [{site: b}], inputs: [w]}
  - {id: D, runtime: 1s, components: [{site: d}], inputs: [z]}
