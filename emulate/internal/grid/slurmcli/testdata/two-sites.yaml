platform:
  sites:
    - {name: a, nodes: 2, cores: 2, memory: 8GiB}
    - {name: b, nodes: 1, cores: 4, memory: 8GiB, gpus: 1}
batch: {policy: slurm}
