# The experiment of Glatard and Evans, "Classifications of computing sites to
# handle numerical variability": batches of Freesurfer tasks on Grid'5000, whose
# cities do not all compute the same results. docs/classification.md has every key.
version: 1
seed: 1

platform: grid5000
# pick: 5                # use only that many of the 40 sites, drawn by the seed

batch:
  policy: conservative
  frontend_nodes: 1      # one node of each site runs its batch system
meta:
  policy: mct            # or round-robin; the paper does not name its own

classify:
  goal: c1               # c1: all results, c2: those of one site, c3: any, soonest
  method: paper          # or baseline (no classes), or informed
  alpha: 0.9             # the least probability of no accident within a class
  rho: 0.5               # the probability that two cities differ on a task
  iterations: 100
  tasks: 150             # in each iteration
  task: {flop: 1117958.9G, walltime: 72h, stage_in: 25MB, stage_out: 450MB}

  # These count only for the informed method.
  parts: [replication, fingerprints, upgrades, review, repeats, partition]
  audit: 10              # tasks of each iteration that run on every site of a class

# events:
#   - {at: 30d, upgrade: {site: genepi, silent: true}}
