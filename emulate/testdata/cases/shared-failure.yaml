# A failed node takes all its jobs with it. One with a retry goes to a node that has room.
# expect A state=COMPLETED_KILLED finish=10
# expect B start=10 finish=110
# expect C start=0 finish=100
# expect D start=60
version: 1
platform: {sites: [{name: a, nodes: 2, cores: 4}]}
batch: {policy: easy}
jobs:
  - {id: A, cores: 2, runtime: 100s}
  - {id: B, cores: 2, runtime: 100s, retries: 1}
  - {id: C, cores: 2, runtime: 100s}
  - {id: D, submit: 20s, cores: 1, runtime: 10s}
events:
  - {at: 10s, fail: {site: a, nodes: 0}, for: 50s}
