# A small cluster with GPUs and no work of its own, under Slurm's policy: what the
# stand-in for Slurm gives when it is told nothing else.
#
#   gridstage slurm up --dir slurm
version: 1

platform:
  sites:
    - name: cluster
      groups:
        - {name: n, nodes: 8, cores: 16, memory: 64000MiB, weight: 1}
        - {name: g, nodes: 2, cores: 32, memory: 256000MiB, gpus: 4, features: [gpu], weight: 10}
      partitions:
        - {name: cpu, groups: [n], default: true, max_time: 7d, default_core_memory: 1000MiB}
        - {name: gpu, groups: [g], max_time: 2d, default_core_memory: 1000MiB}

batch:
  policy: slurm
  # Slurm's own are 3s and 121s, which a test would only wait for.
  slurm: {delay: 0s, requeue_delay: 5s}
  # Whoever starts the stand-in is in every account, unless one lists them.
  accounts:
    - {name: lab}
