# A's input is on its way to b until 8 s. Site b knows nothing of A when L makes it forecast again, yet B is not sent to queue behind A.
# C is over before A can start, so it does go to b.
# expect A start=8 sites=b:2
# expect B start=2 sites=c:2
# expect C start=3 sites=b:2
version: 1
platform: {sites: [{name: a, nodes: 1}, {name: b, nodes: 2, cores: 4}, {name: c, nodes: 2, cores: 4}]}
files: [{name: atlas, size: 10GB, replicas: [a]}]
jobs:
  - {id: A, to: meta, nodes: 2, runtime: 100s, inputs: [atlas]}
  - {id: L, to: b, submit: 1s, runtime: 500ms}
  - {id: B, to: meta, submit: 2s, nodes: 2, runtime: 100s}
  - {id: C, to: meta, submit: 3s, nodes: 2, runtime: 1s}
