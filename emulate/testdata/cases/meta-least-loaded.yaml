# At 10 s each node of a has 25 s of work left, of b 20 s, and of c, by the part of its cores, 22 s.
# A goes to b, although it must wait there, and adds 10 s. B adds 10 s to c, and so C goes to a.
# expect A start=30 sites=b:1
# expect B start=10 sites=c:1
# expect C start=10 sites=a:1
version: 1
platform: {sites: [{name: a, nodes: 4}, {name: b, nodes: 2}, {name: c, nodes: 2, cores: 4}]}
meta: {policy: least-loaded}
jobs:
  - {id: X, to: a, runtime: 110s}
  - {id: Y, to: b, nodes: 2, runtime: 30s}
  - {id: Z, to: c, cores: 2, runtime: 98s}
  - {id: A, to: meta, submit: 10s, runtime: 20s}
  - {id: B, to: meta, submit: 10s, runtime: 20s}
  - {id: C, to: meta, submit: 10s, runtime: 20s}
