# A job whose start lies past the window gets no reservation, so a later job delays it.
# expect late start=30.5
# expect wide start=7231.5
platform: {sites: [{name: a, nodes: 2}]}
batch: {policy: slurm, slurm: {backfill: {window: 30m}}}
jobs:
  - {id: first, runtime: 1h, walltime: 1h}
  - {id: wide, submit: 1, nodes: 2, runtime: 10, walltime: 1m}
  - {id: late, submit: 2, runtime: 2h, walltime: 2h}
