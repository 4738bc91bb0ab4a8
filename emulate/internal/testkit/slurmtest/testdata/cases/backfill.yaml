# The main pass stops at wide. Backfilling comes every 30 s, and reserves whole nodes for
# wide from 600 s, which is its start rounded down. So short starts late, and neither
# small nor tight starts before wide, though neither would delay it.
# expect long start=0.5
# expect short start=30.5
# expect wide start=631.5
# expect small start>=631.5
# expect tight start>=631.5
platform: {sites: [{name: a, nodes: 2, cores: 8}]}
batch: {policy: slurm}
jobs:
  - {id: long, cores: 8, runtime: 630, walltime: 630}
  - {id: wide, submit: 1, nodes: 2, cores: 4, runtime: 0, walltime: 1h}
  - {id: small, submit: 2, cores: 1, runtime: 10, walltime: 1h}
  - {id: tight, submit: 3, cores: 1, runtime: 10, walltime: 580}
  - {id: short, submit: 4, cores: 1, runtime: 10, walltime: 500}
