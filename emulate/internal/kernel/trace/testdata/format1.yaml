# format1.gst was recorded from this scenario. Never record it again: it stands
# for the traces that users have kept, which every later release must open.
version: 1
platform:
  sites:
    - {name: a, nodes: 4, domain: x, batch: {policy: easy}}
    - {name: b, nodes: 2, domain: x}
koala: {favour: waiting}
files:
  - {name: atlas, size: 12.5GB, replicas: [b]}
classify: {method: informed, iterations: 1, tasks: 2, audit: 1, task: {flop: 1G}}
jobs:
  - {id: first, submit: 100s, to: a, nodes: 3, runtime: 100s, walltime: 2m}
  - {id: wide, submit: 101s, to: a, nodes: 4, runtime: 50s, retries: 1}
  - {id: small, submit: 102s, to: a, runtime: 20s}
  - {id: task, submit: 103s, to: meta, flop: 10G}
  - {id: unwanted, submit: 104s, to: a, nodes: 4, runtime: 1h}
  - {id: huge, submit: 105s, to: a, nodes: 9, runtime: 1s}
  - {id: grid, submit: 400s, to: koala, nodes: 4, runtime: 10s, inputs: [atlas]}
  - {id: local, submit: 401s, to: a, nodes: 4, runtime: 30s}
  - {id: M, submit: 500s, to: koala, flop: 400G, malleable: {min: 2, max: 4, resize_cost: 5s}}
  - {id: M2, submit: 510s, to: koala, runtime: 10s, components: [{nodes: 2}, {nodes: 2}]}
events:
  - {at: 150s, cancel: unwanted}
  - {at: 210s, fail: {site: a, nodes: 3}, for: 30s}
