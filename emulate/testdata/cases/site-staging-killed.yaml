# A is cancelled with 50 MB of each input moved, and B then has the link alone.
# Killed at its walltime, B stages nothing out.
# expect A finish=1 state=COMPLETED_KILLED
# expect B finish=7.5 state=COMPLETED_WALLTIME_REACHED
version: 1
platform: {sites: [{name: a, nodes: 2, bandwidth: 100MBps}]}
jobs:
  - {id: A, runtime: 10s, stage_in: 200MB}
  - {id: B, runtime: 10s, walltime: 5s, stage_in: 200MB, stage_out: 1GB}
events:
  - {at: 1s, cancel: A}
