# Ann asks for an hour and needs a minute. Bob asks for half an hour and needs it.
# Walltimes put Bob first, and so does arrival. Only their history puts Ann first.
version: 1
platform: {sites: [{name: cluster, nodes: 1}]}
batch: {policy: easy, order: predicted}
jobs:
  - {id: ann-1, user: ann, submit: 0m, runtime: 1m, walltime: 1h}
  - {id: bob-1, user: bob, submit: 1m, runtime: 30m, walltime: 30m}
  - {id: bob-2, user: bob, submit: 11m, runtime: 30m, walltime: 30m}
  - {id: ann-2, user: ann, submit: 21m, runtime: 1m, walltime: 1h}
