# Site b fails while A's input is on its way there. A comes back when it has arrived, and fetches it again to c.
# expect A start=16 sites=c:2
version: 1
platform: {sites: [{name: a, nodes: 1}, {name: b, nodes: 2}, {name: c, nodes: 2}]}
meta: {resubmit: true}
files: [{name: atlas, size: 10GB, replicas: [a]}]
jobs:
  - {id: A, to: meta, nodes: 2, runtime: 10s, inputs: [atlas]}
events:
  - {at: 4s, fail: {site: b}}
