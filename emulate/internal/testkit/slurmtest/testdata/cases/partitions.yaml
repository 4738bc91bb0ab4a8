# With no backfilling, a job that does not fit blocks its partition and that partition's
# nodes, but no others. One that a limit holds blocks nobody.
# expect held start=101.5
# expect elsewhere start=3.5 allocated_resources=2
# expect overlapping start=3.5 allocated_resources=3
# expect blocked start=101.5
# expect behind start=112.5
platform:
  sites:
    - name: a
      groups: [{name: x, nodes: 2}, {name: y, nodes: 3}]
      partitions: [{name: x, groups: [x]}, {name: y, groups: [y]}, {name: both, groups: [x, y]}]
batch: {policy: slurm, slurm: {backfill: {interval: 0}}, limits: [{user: ann, jobs: 1}]}
jobs:
  - {id: first, user: ann, partition: x, runtime: 100}
  - {id: held, user: ann, partition: y, submit: 1, runtime: 50}
  - {id: blocked, partition: x, submit: 1, nodes: 2, runtime: 10}
  - {id: behind, partition: x, submit: 1, runtime: 10}
  - {id: elsewhere, partition: y, submit: 1, runtime: 10}
  - {id: overlapping, partition: both, submit: 1, runtime: 10}
