# Malleable applications under KOALA on DAS-3, over the load of local users.
# After Buisson and Epema, CoreGRID REP 9. The sizes of the two applications follow
# DAS-3; their run times and costs are ours. docs/koala.md lists every key.
version: 1
seed: 1

platform: das3

batch:
  policy: easy
  resizing: native         # or collection: a rigid job for each node, as with Globus
  submit_cost: 1s          # of each job of a collection

koala:
  placement: worst-fit
  favour: running          # or waiting: shrink running jobs for those that are queued
  resize: equipartition    # or equal-shares, fill
  bypass: false            # true sends the applications to the batch systems, rigid

workloads:
  - name: apps
    to: koala
    malleable: {share: 1}  # 0.5 leaves half of them rigid, at their nodes
    load: 1                # 2 halves the time between arrivals
    warm_up: 30m           # the jobs of this first span are left out of the means
    generate:
      jobs: 300
      every: 70s
      mix:
        # The runtime and the walltime hold on that many nodes, and scale with the size.
        - {profile: fft, nodes: 8, runtime: 4m, walltime: 8m, spread: 4, speedup: {amdahl: 0.04},
           malleable: {min: 2, max: 32, sizes: pow2, resize_cost: 5s, adapt_every: 5s}}
        - {profile: n-body, nodes: 12, runtime: 10m, walltime: 20m, spread: 4, speedup: {amdahl: 0.02},
           malleable: {min: 2, max: 46, resize_cost: 10s, adapt_every: 15s}}
  - name: local
    warm_up: 30m
    generate:
      jobs: 120
      every: 3m
      mix:
        - {to: local, nodes: 1, max_nodes: 16, runtime: 5m, walltime: 10m, spread: 16}
