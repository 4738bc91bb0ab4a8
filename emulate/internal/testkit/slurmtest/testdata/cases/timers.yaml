# The main pass comes at the next tick after an event, and at most every 3 s. A job of no
# length queues like any other, and one that is past its walltime runs on for up to 30 s.
# expect A start=0.5
# expect B start=3.5 finish=3.5
# expect C start=10.5 finish=80.5 state=COMPLETED_WALLTIME_REACHED
# expect D start=81.5 finish=171.5 state=COMPLETED_WALLTIME_REACHED
platform: {sites: [{name: a, nodes: 2}]}
batch: {policy: slurm}
jobs:
  - {id: A, runtime: 5}
  - {id: B, submit: 1, runtime: 0}
  - {id: C, submit: 10, nodes: 2, runtime: 70, walltime: 60}
  - {id: D, submit: 11, nodes: 2, runtime: 1h, walltime: 60}
