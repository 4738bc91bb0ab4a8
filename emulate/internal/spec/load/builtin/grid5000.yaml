# Ten days of Grid'5000: local users at each of its 40 sites, a metascheduler that
# spreads tasks over all of them, and KOALA with co-allocated and malleable jobs.
# docs/scenarios.md lists every key.
version: 1
seed: 1                  # the same seed gives the same trace

platform: grid5000       # or das3, a file, or sites: [{name: a, nodes: 4, speed: 10Gf}]

batch:
  policy: conservative   # or fcfs, easy
meta:
  policy: mct            # or round-robin
koala:
  placement: worst-fit   # or close-to-files, cluster-min, flexible-cluster-min
  favour: running        # or waiting: shrink malleable jobs for those that are queued
  slowdown: 1.1          # of a job that spans sites

files:
  - {name: atlas, size: 200GB, replicas: [edel, paradent]}

workloads:               # a log is - {file: KTH-SP2.swf.gz, to: edel}
  - name: local
    generate:
      jobs: 3000
      every: 5m          # the mean time between arrivals
      mix:
        # Each job goes to one site's batch system, and takes from 1 to 48 nodes
        # for 45 minutes to 24 hours. Users ask for twice the time they need.
        - {to: local, nodes: 1, max_nodes: 48, runtime: 45m, walltime: 90m, spread: 32, retries: 1}
  - name: grid
    generate:
      jobs: 1000
      every: 15m
      mix:
        # The time of a task depends on the speed of the site that it is sent to.
        - {to: meta, share: 3, flop: 50T, spread: 20, stage_in: 25MB, stage_out: 450MB, retries: 1}
        - {to: meta, share: 1, nodes: 4, max_nodes: 16, flop: 500T, spread: 10, speedup: {amdahl: 0.02}, retries: 1}
  - name: coallocated
    to: koala
    generate:
      jobs: 80
      every: 3h
      mix:
        - {components: [{nodes: 16}, {nodes: 16}, {nodes: 8}], runtime: 20m, spread: 6, retries: 1}
        - {components: [{nodes: 8, max_nodes: 24}, {nodes: 8}], flop: 500T, spread: 4, inputs: [atlas], retries: 1}
  - name: malleable
    to: koala
    generate:
      jobs: 80
      every: 3h
      mix:
        - {flop: 500T, spread: 6, speedup: {amdahl: 0.02}, malleable: {min: 2, max: 64, sizes: pow2, resize_cost: 20s, adapt_every: 1m}}
        - {flop: 1000T, spread: 6, speedup: {amdahl: 0.01}, malleable: {min: 2, max: 128, resize_cost: 30s, adapt_every: 2m}}

events:
  - {at: 3d, fail: {site: paradent, nodes: 0-15}, for: 6h}
  - {at: 5d, fail: {site: sol}, for: 2h}     # the whole site
