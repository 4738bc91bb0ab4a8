# Slurm lets running jobs end in batches when it plans. Since elsewhere ends just after
# soon, the first batch takes in late too, and whole reserves node 0 and not node 1. So
# filler starts on node 1, and delays whole.
# expect filler start=30.5 allocated_resources=1
# expect whole start=931.5
platform:
  sites:
    - name: a
      groups: [{name: x, nodes: 2, cores: 8}, {name: y, nodes: 1, cores: 8}]
      partitions: [{name: x, groups: [x], default: true}, {name: y, groups: [y]}]
batch: {policy: slurm}
jobs:
  - {id: late, cores: 7, runtime: 1h, walltime: 1h}
  - {id: soon, cores: 4, runtime: 600, walltime: 600}
  - {id: elsewhere, partition: y, cores: 1, runtime: 610, walltime: 610}
  - {id: whole, submit: 1, cores: 8, runtime: 10, walltime: 1h}
  - {id: filler, submit: 2, cores: 4, runtime: 900, walltime: 900}
