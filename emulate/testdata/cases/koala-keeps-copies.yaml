# A goes to b, because a is busy, and loses a node there. Queued again, it stays where its file now is.
# expect A start=15 sites=b:4 requeues=1
version: 1
platform: {sites: [{name: a, nodes: 6}, {name: b, nodes: 5}, {name: store, nodes: 1}]}
koala: {placement: close-to-files}
files:
  - {name: atlas, size: 12.5GB, replicas: [store]}
jobs:
  - {id: local, to: a, nodes: 6, runtime: 5s}
  - {id: A, to: koala, nodes: 4, runtime: 100s, retries: 1, inputs: [atlas]}
events:
  - {at: 15s, fail: {site: b, nodes: 0}}
