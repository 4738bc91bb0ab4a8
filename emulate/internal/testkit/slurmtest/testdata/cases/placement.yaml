# Light nodes come first, and among them the smallest run that holds the job. At 100 s the
# free ones are 1-3 and 5-6, and the heavy node 0.
# expect A allocated_resources=1-3
# expect pair allocated_resources=5-6
# expect rest allocated_resources=0-3
platform: {sites: [{name: a, groups: [{name: heavy, nodes: 1, weight: 9}, {name: light, nodes: 6, weight: 1}]}]}
batch: {policy: slurm}
jobs:
  - {id: A, nodes: 3, runtime: 10}
  - {id: B, runtime: 1h}
  - {id: pair, submit: 100, nodes: 2, runtime: 10}
  - {id: rest, submit: 100, nodes: 4, runtime: 10}
