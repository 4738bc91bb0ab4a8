platform:
  sites:
    - {name: a, nodes: 2, cores: 2, memory: 8GiB}
    - {name: b, nodes: 1, cores: 4, memory: 8GiB, gpus: 1}
    - {name: c, nodes: 1, cores: 1, memory: 8GiB}
batch: {policy: slurm}
jobs:
  - {id: theirs, to: c, user: user2, nodes: 1, runtime: 10h}
