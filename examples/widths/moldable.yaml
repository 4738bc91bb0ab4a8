# The jobs of the scenario `malleable`, each of which starts with the idle nodes
# that it can use, and keeps that width. docs/accuracy.md compares the two.
version: 1
seed: 1

platform: das3
batch: {policy: easy}

workloads:
  - name: apps
    to: koala
    warm_up: 30m
    generate:
      jobs: 300
      every: 70s
      mix:
        # This work takes 4 minutes on 8 nodes, and 10 minutes on 12.
        - {profile: fft, components: [{nodes: 8, max_nodes: 32}], flop: 1500G, walltime: 8m, spread: 4, speedup: {amdahl: 0.04}}
        - {profile: n-body, components: [{nodes: 20, max_nodes: 46}], flop: 5901.64G, walltime: 20m, spread: 4, speedup: {amdahl: 0.02}}
  - name: local
    warm_up: 30m
    generate:
      jobs: 120
      every: 3m
      mix:
        - {to: local, nodes: 1, max_nodes: 16, runtime: 5m, walltime: 10m, spread: 16}
