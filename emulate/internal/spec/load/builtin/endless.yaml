# Grid'5000 under a mixed load that goes on for years, at a minute to the second: a
# standing grid to watch and to disturb. It is the one that compose.yaml brings up.
#
#   gridstage up endless --dir grid --http 8080
version: 1
seed: 1
speed: 60

platform: grid5000

batch:
  policy: easy
koala:
  slowdown: 1.1

files:
  - {name: atlas, size: 200GB, replicas: [edel, paradent]}

workloads:
  - name: opening        # all at once, so that the grid does not begin empty
    generate:
      jobs: 400
      mix:
        - {to: local, max_nodes: 6, runtime: 30m, walltime: 1h, spread: 12, retries: 1}
  - name: local
    generate:
      jobs: 5000000
      every: 50s
      mix:
        - {to: local, share: 40, max_nodes: 12, runtime: 45m, walltime: 90m, spread: 10, retries: 1}
        # The smallest sites would seldom be drawn, so they have users of their own.
        - {to: switch14, share: 0.6, runtime: 1h, walltime: 2h, spread: 4, retries: 1}
        - {to: switch15, share: 0.6, runtime: 1h, walltime: 2h, spread: 4, retries: 1}
        - {to: chirloute, share: 0.6, runtime: 1h, walltime: 2h, spread: 4, retries: 1}
        - {to: borderline, share: 0.6, runtime: 1h, walltime: 2h, spread: 4, retries: 1}
        - {to: adonis, share: 0.6, runtime: 1h, walltime: 2h, spread: 4, retries: 1}
  - name: grid
    generate:
      jobs: 1000000
      every: 4m
      mix:
        - {to: meta, share: 3, flop: 50T, spread: 10, stage_in: 25MB, stage_out: 450MB, retries: 1}
        - {to: meta, nodes: 4, max_nodes: 16, flop: 300T, spread: 6, speedup: {amdahl: 0.02}, retries: 1}
  - name: coallocated
    to: koala
    generate:
      jobs: 200000
      every: 25m
      mix:
        - {components: [{nodes: 12}, {nodes: 12}, {nodes: 8}], runtime: 20m, spread: 4, retries: 1}
        - {components: [{nodes: 8, max_nodes: 16}, {nodes: 8}], flop: 200T, spread: 4, inputs: [atlas], retries: 1}
  - name: malleable
    to: koala
    generate:
      jobs: 200000
      every: 25m
      mix:
        - {flop: 300T, spread: 4, speedup: {amdahl: 0.02}, malleable: {min: 2, max: 32, sizes: pow2, resize_cost: 20s, adapt_every: 2m}}
