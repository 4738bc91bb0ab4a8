# The smallest job that makes room is preempted, and is held for 121 s.
# expect urgent start=10.5 allocated_resources=2
# expect large start=0.5 finish=1000.5
# expect small start=132.5 finish=1132.5
platform:
  sites:
    - name: a
      groups: [{name: n, nodes: 3}]
      partitions: [{name: low, groups: [n], default: true}, {name: high, groups: [n], tier: 1}]
batch: {policy: slurm, preempt: partition}
jobs:
  - {id: large, nodes: 2, runtime: 1000}
  - {id: small, runtime: 1000}
  - {id: urgent, partition: high, submit: 10, runtime: 20}
