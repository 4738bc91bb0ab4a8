# B and C each reserve only the cores that they ask for. D fits beside both, and E would delay C.
# A ends early, and every reservation moves up.
# expect B start=60
# expect C start=110
# expect D start=3
# expect E start=160
version: 1
platform: {sites: [{name: a, nodes: 1, cores: 8}]}
batch: {policy: conservative}
jobs:
  - {id: A, cores: 4, runtime: 60s, walltime: 100s}
  - {id: B, submit: 1s, cores: 5, runtime: 50s}
  - {id: C, submit: 2s, cores: 7, runtime: 50s}
  - {id: D, submit: 3s, cores: 1, runtime: 500s}
  - {id: E, submit: 4s, cores: 1, runtime: 500s}
