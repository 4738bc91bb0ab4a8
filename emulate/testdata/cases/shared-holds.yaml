# B is in the queue before the decision that A's end brings, so its priority counts.
# C waits out a delay, D a time, and E is cancelled while it is held.
# expect B start=100
# expect Q start=110
# expect C start=130
# expect D start=200
# expect E state=COMPLETED_KILLED finish=50
# expect F start=120
version: 1
platform: {sites: [{name: a, nodes: 1}]}
batch: {policy: fcfs}
jobs:
  - {id: A, runtime: 100s}
  - {id: Q, runtime: 10s}
  - {id: B, to: a, runtime: 10s, after: [A], priority: 1}
  - {id: C, runtime: 10s, after: [A], delay: 30s}
  - {id: D, runtime: 10s, not_before: 200s}
  - {id: E, runtime: 10s, after: [A]}
  - {id: F, runtime: 5s, after_any: [E]}
events:
  - {at: 50s, cancel: E}
