# Backfilling tries one job of each user, so ann's second waits for her first.
# expect bob1 start=30.5
# expect ann2 start>=600
platform: {sites: [{name: a, nodes: 3}]}
batch: {policy: slurm, slurm: {backfill: {depth_per_user: 1}}}
jobs:
  - {id: first, runtime: 10m, walltime: 10m}
  - {id: ann1, user: ann, submit: 1, nodes: 3, runtime: 10, walltime: 1m}
  - {id: ann2, user: ann, submit: 2, runtime: 10, walltime: 1m}
  - {id: bob1, user: bob, submit: 3, runtime: 10, walltime: 1m}
