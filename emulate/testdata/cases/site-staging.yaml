# A and B share the front end's link until A's 100 MB are in at 2 s, and B has its
# last 100 MB at 3 s. Both compute until 13 s and then share the link back, in which
# A's 50 MB take 1 s. The walltime limits only the computing.
# expect A start=0 finish=14 state=COMPLETED_SUCCESSFULLY
# expect B start=0 finish=15 state=COMPLETED_SUCCESSFULLY
# C's reservation at 11 s has to wait for them.
# expect C start=15
version: 1
platform: {sites: [{name: a, nodes: 2, bandwidth: 100MBps}]}
jobs:
  - {id: A, runtime: 11s, walltime: 11s, stage_in: 100MB, stage_out: 50MB}
  - {id: B, runtime: 10s, walltime: 11s, stage_in: 200MB, stage_out: 150MB}
  - {id: C, nodes: 2, runtime: 1s}
