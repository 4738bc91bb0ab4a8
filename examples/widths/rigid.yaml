# The jobs of the scenario `malleable`, each with one width for its whole run.
# docs/accuracy.md searches for the best widths, and compares them with malleability.
version: 1
seed: 1

platform: das3
batch: {policy: easy}

workloads:
  - name: apps
    to: meta
    warm_up: 30m
    generate:
      jobs: 300
      every: 70s
      mix:
        # This work takes 4 minutes on 8 nodes, and 10 minutes on 12.
        - {profile: fft, nodes: 12, flop: 1500G, walltime: 8m, spread: 4, speedup: {amdahl: 0.04}}
        - {profile: n-body, nodes: 23, flop: 5901.64G, walltime: 20m, spread: 4, speedup: {amdahl: 0.02}}
  - name: local
    warm_up: 30m
    generate:
      jobs: 120
      every: 3m
      mix:
        - {to: local, nodes: 1, max_nodes: 16, runtime: 5m, walltime: 10m, spread: 16}
