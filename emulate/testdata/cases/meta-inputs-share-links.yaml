# Three jobs each fetch 8 s worth of a file over one link. C is cancelled at 3 s, when each has a second's worth, and the rest takes 14 s.
# No link leads to c, which alone is large enough for D. E runs where the file is.
# expect A start=17 sites=b:2
# expect B start=17 sites=b:2
# expect C state=COMPLETED_KILLED
# expect D state=REJECTED
# expect E start=0 sites=a:1
version: 1
platform:
  sites: [{name: a, nodes: 1}, {name: b, nodes: 6}, {name: c, nodes: 8}]
  links: [{from: a, to: b, bandwidth: 10Gbps}]
files: [{name: atlas, size: 10GB, replicas: [a]}]
jobs:
  - {id: A, to: meta, nodes: 2, runtime: 10s, inputs: [atlas, atlas]}
  - {id: B, to: meta, nodes: 2, runtime: 10s, inputs: [atlas]}
  - {id: C, to: meta, nodes: 2, runtime: 10s, inputs: [atlas]}
  - {id: D, to: meta, nodes: 8, runtime: 10s, inputs: [atlas]}
  - {id: E, to: meta, runtime: 10s, inputs: [atlas]}
events:
  - {at: 3s, cancel: C}
