# Partitions overlap. One with a max_time rejects a longer walltime, and ends a job that has none.
# expect A start=0
# expect B start=100
# expect C start=0 finish=60 state=COMPLETED_WALLTIME_REACHED
# expect D state=REJECTED
# expect E start=60
version: 1
platform:
  sites:
    - name: a
      groups:
        - {name: cpu, nodes: 1, cores: 4}
        - {name: big, nodes: 1, cores: 4, features: [amd]}
      partitions:
        - {name: long, groups: [cpu], default: true}
        - {name: short, groups: [cpu, big], max_time: 1m}
batch: {policy: easy}
jobs:
  - {id: A, cores: 4, runtime: 100s}
  - {id: B, cores: 4, runtime: 100s}
  - {id: C, cores: 4, partition: short, runtime: 90s}
  - {id: D, cores: 1, partition: short, runtime: 10s, walltime: 2m}
  - {id: E, cores: 1, partition: short, features: [amd], runtime: 10s}
