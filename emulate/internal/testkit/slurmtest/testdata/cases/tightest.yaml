# Of the nodes in a run, a job of one node takes that with the fewest free cores.
# expect small allocated_resources=1
platform: {sites: [{name: a, nodes: 3, cores: 8}]}
batch: {policy: slurm}
jobs:
  - {id: A, cores: 4, runtime: 1h}
  - {id: B, cores: 6, runtime: 1h}
  - {id: small, submit: 10, cores: 2, runtime: 10}
