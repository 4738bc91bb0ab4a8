# A job waits at the metascheduler while the only node that suits it is down, though others work.
# expect G start=60 finish=160 sites=a:1
version: 1
platform:
  sites:
    - name: a
      groups: [{name: gpu, nodes: 1, cores: 4, gpus: 1}, {name: cpu, nodes: 1, cores: 4}]
    - {name: b, nodes: 1, cores: 4}
meta: {resubmit: true}
jobs:
  - {id: G, to: meta, cores: 1, gpus: 1, runtime: 100s, retries: 1}
events:
  - {at: 10s, fail: {site: a, nodes: 0}, for: 50s}
